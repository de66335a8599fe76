"""Pictures of a fit. matplotlib is loaded only when one is drawn."""
