"""Work on saved reports. They may come from anyone, so nothing in them is trusted."""
