"""Search upgrades with the other hunks, and then inside the guilty package."""
