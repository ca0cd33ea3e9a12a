"""A tree's decisions as a short list of lines, of which the first that a row meets decides."""
