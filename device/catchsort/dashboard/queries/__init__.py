"""What the pages and downloads ask of the database."""
