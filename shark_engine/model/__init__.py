"""A fitted model: its encoders, its geometry, and their use on new rows."""

from shark_engine.model.fitted import Model
from shark_engine.model.geometry import Geometry
from shark_engine.model.stored import ModelCluster

__all__ = ["Geometry", "Model", "ModelCluster"]
