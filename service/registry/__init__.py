"""The models in a home: their immutable versions, and the aliases that point at them."""

from service.registry.loaded import Served
from service.registry.names import AliasName, ModelName, Ref, check_name
from service.registry.promotion import Promotion
from service.registry.store import Registry

__all__ = ["AliasName", "ModelName", "Promotion", "Ref", "Registry", "Served", "check_name"]
