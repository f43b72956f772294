"""What users ask for, each as the steps that they would name."""
