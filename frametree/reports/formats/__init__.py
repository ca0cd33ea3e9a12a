"""Tables as text, Markdown, CSV and HTML, whatever they hold."""
