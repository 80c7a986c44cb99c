def instances() -> None:
    raise NotImplementedError
