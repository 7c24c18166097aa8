from orchestration.runtime.resources.links import linked_file as linked_file
