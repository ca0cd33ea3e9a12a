"""From rows to counts. Nothing above this package ever sees a row while learning."""
