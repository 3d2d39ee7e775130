"""Set-up files and packages."""
