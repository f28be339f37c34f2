"""The papers' tasks as the peers train them. Each mirrors its namesake in `tasks/src/tasks/`."""

from .cnf_circles import Circles
from .ffjord_vae import Vae
from .images import OdeNet, PixelFlow
from .physionet import LatentOde
from .point_cloud import PointCloud
from .recurrent import HumanActivity, Walker
from .silverbox import Silverbox
from .task import Task

TASKS: dict[str, type[Task]] = {
    "silverbox": Silverbox,
    "point_cloud": PointCloud,
    "mnist": PixelFlow,
    "cifar10": PixelFlow,
    "walker2d": Walker,
    "human_activity": HumanActivity,
    "ffjord_vae": Vae,
    "mnist_odenet": OdeNet,
    "physionet": LatentOde,
    "cnf_circles": Circles,
}
