"""The notebooks as a book: `chapters` makes it when the site is built, and `session` runs cells."""
