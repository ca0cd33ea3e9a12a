"""The rule table and the page."""
