"""The vendor's pyACL takes 0 for the default stream, and refuses None."""

from prelude import IS_FIXED, check

import acl

check(acl.rt.synchronize_stream(0 if IS_FIXED else None))  # <- unsupported
