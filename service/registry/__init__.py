"""The models in a home: their immutable versions, and the aliases that point at them."""

from service.registry.names import AliasName, ModelName, Ref, check_name
from service.registry.store import Promotion, Registry, Served

__all__ = ["AliasName", "ModelName", "Promotion", "Ref", "Registry", "Served", "check_name"]
