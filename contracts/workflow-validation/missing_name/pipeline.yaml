version: 1
type: kandev_workflow
workflows:
  - name: ' '
    steps:
      - id: todo
        position: 0
