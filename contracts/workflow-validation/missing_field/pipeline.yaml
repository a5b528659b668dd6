version: 1
type: kandev_workflow
workflows:
  - name: Faulty
    steps:
      - id: todo
        position: 0
        events:
          on_enter:
            - tpye: auto_start_agent
