"""The child processes that compute.

The daemon itself imports only `messages` and `settings`, so it never loads NumPy.
"""
