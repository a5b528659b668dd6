version: 1
type: kandev_workflow
workflows:
  - name: Faulty
    steps:
      - id: todo
        position: 0
        events:
          on_turn_complete:
            - type: move_to_step
              config:
                step_id: dnoe
      - id: done
        position: 1
