"""AutoML experiments for tables whose rows are not independent."""
