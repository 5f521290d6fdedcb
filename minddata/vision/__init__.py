"""Image transforms. Pass them to `Dataset.map`, or call them on an image."""

from minddata.vision.codecs import *  # noqa: F403
from minddata.vision.geometric import *  # noqa: F403
from minddata.vision.model_input import *  # noqa: F403
from minddata.vision.photometric import *  # noqa: F403
from minddata.vision.policies import *  # noqa: F403
