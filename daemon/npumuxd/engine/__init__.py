"""The child processes that compute. The daemon imports only `orders`, and so never NumPy."""
