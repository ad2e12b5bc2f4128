"""A session outside its store: as JSON, as Markdown and as a page."""
