version: 1
type: kandev_workflow
workflows:
  - name: Faulty
    steps:
      - id: todo
        position: 0
      - id: todo
        position: 1
