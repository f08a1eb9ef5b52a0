"""The one reader of classes, annotations and signatures."""
