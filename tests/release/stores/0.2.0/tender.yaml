name: tender
tasks:
- ./quiz-tasks
models:
- name: acme
  endpoint: lab
  executor: basemodel
  prices: &id001
    input: 3
    output: 15
- name: borealis
  endpoint: lab
  executor: basemodel
  prices: *id001
judge:
  name: judge
  endpoint: lab
  prices:
    input: 1
    output: 2
meta_judge:
  name: sceptic
  executor: scripted:sceptic
trial:
  on_prem_only: true
  terms:
  - workload: text
    tag: quiz
    min_accuracy: 70
    max_cost_usd: 0.01
  - category: sums
    min_accuracy: 50
  - family: products
    min_accuracy: 50
