"""Running epoch after epoch, and stopping."""
