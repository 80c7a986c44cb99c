"""The paper's four stages: `regions`, `features`, `scoring` and `describing`. `recipe` holds their constants."""
