"""SQL statements: one file for each driver, over `statements`."""
