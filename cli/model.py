"""`detecture`."""

from .descriptions import descriptions
from .evaluating import evaluate
from .instances import instances
from .learning import learn
from .predicting import predict
from .shell import make_app
from .training import import_checkpoint, train

COMMANDS = predict, evaluate, descriptions, train, learn, import_checkpoint, instances
app = make_app("Split photos into textures described in words.", *COMMANDS)
