"""Group statistics on cohorts."""
