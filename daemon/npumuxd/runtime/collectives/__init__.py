"""HCCL: communicators, and the collectives that their ranks carry out together."""
