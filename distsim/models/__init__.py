"""The public interface of models, and one file for each model."""
