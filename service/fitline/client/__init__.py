"""The clients. They send what `calls` describes, and differ only in how they wait."""

from fitline.client.clients import AsyncClient, Client

__all__ = ["AsyncClient", "Client"]
