"""The scikit-learn face. It checks what it is given, and then delegates."""
