version: 1
type: kandev_workflow
workflows:
  - name: Faulty
    steps: []
