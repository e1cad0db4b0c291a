name: own
tasks:
- ./quiz-tasks
models:
- name: large
  endpoint: lab
  executor:
    name: bot
    command:
    - python
    - /agent/main.py
    files: ./bot
    environment:
      pip:
      - six
      lock:
        machine: x86_64
        pip:
        - six==1.16.0 --hash=sha256:0000000000000000000000000000000000000000000000000000000000000000
judge:
  name: judge
  endpoint: lab
  prices:
    input: 1
    output: 2
meta_judge:
  name: sceptic
  executor: scripted:sceptic
web: live
