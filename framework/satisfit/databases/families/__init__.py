"""What planning and drawing share: related rows in memory, and the plan of each table."""
