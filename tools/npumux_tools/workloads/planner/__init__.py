"""`npumux plan`: searches for the fewest devices and the highest rate that meet every goal."""
