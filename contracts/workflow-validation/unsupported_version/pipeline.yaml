version: 9
type: kandev_workflow
workflows:
  - name: Faulty
    steps:
      - id: todo
        position: 0
