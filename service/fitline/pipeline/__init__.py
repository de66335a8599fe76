"""From a request to its answer: a plan, a dataset, and the one driver that fits them."""
