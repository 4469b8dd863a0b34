"""A client for a running service. What the service refuses is raised as a ServiceError."""

from service.client.calls import Client
from service.errors import ServiceError

__all__ = ["Client", "ServiceError"]
