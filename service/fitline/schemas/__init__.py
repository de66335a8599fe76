"""What callers send and get back, declared once for HTTP, the clients and the command line."""
