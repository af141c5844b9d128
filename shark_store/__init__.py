"""Everything that lasts: settings, the SQL record of datasets and jobs, and their files."""
