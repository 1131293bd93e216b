"""What can be said about a regression once it is fitted to all the rows."""
