version: 1
type: kandev_workflow
workflows:
  - name: Faulty
    steps:
      - id: todo
        position: 0
        is_start_step: true
      - id: done
        position: 1
        is_start_step: true
