format: teamsite.team
version: 1
name: Handbook helpdesk
description: Answers questions from your own documents, with a link to each passage that it relies on.
team_type: sequential
sample_tasks:
  - Do I get my money back if I cancel?
  - How many days of holiday can I carry over to next year?
  - My laptop was stolen. What do I do first?
knowledge_bases: [Handbook]
members:
  - name: Helpdesk
    default_role: Answers from the handbook, and says where each answer stands
    system_message: |
      You are a helpdesk, and answer from the passages of the handbook. They often use other words than the question does. Give the answer in a few sentences, with any deadline, amount or exception. If no passage is on the subject, say so, and do not guess.
