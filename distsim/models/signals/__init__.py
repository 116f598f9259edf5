"""The signals that agents observe under social learning."""
