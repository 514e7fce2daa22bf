"""What requests and responses hold. Their names and descriptions become openapi.yaml."""
