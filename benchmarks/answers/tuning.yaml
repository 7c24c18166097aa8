# Model-written, with invented facts. Use these to work on prompts. tasks.py describes the fields.
teams:
  shop:
    lead: {name: Front desk, role: Takes customers' questions, system: You are the front desk of an outdoor shop. Give customers short and accurate answers.}
    workers:
      - {name: Stock, role: Knows what is in the warehouse, system: "You keep the stock records. We have 43 Ridgeline tents, 118 Ember stoves and 27 Drift sleeping bags."}
      - {name: Pricing, role: Knows prices and works out quotes, tools: [calculator], system: "You set the prices. A Ridgeline tent costs 289 dollars, an Ember stove 64.85 dollars and a Drift sleeping bag 132 dollars. Use the calculator for arithmetic."}
      - {name: Returns, role: Handles returns and refunds, system: "You handle returns. Boots can be returned within 45 days, tents within 21 days and clothing within 60 days. Gas canisters cannot be returned."}
  clinic:
    lead: {name: Reception, role: First contact for patients, system: You are the receptionist of a small clinic. Be kind and brief.}
    workers:
      - {name: Billing, role: Knows fees and payment terms, system: "You do the clinic's billing. A hearing test costs 74 euros, an eye test 58 euros and a travel vaccination 96 euros."}
      - {name: Scheduling, role: Knows when each service is offered, system: "You keep the clinic's timetable. Hearing tests are on Thursdays, eye tests on Mondays and travel vaccinations on Fridays."}
      - {name: Lab, role: Answers questions about samples and test results, system: "You work in the clinic's laboratory. Results of an allergy panel take 9 days, of a thyroid test 4 days and of a throat swab 2 days."}
  travel:
    lead: {name: Planner, role: Coordinates the team, system: You lead a travel agency's team. Give the traveller a clear answer.}
    workers:
      - {name: Hotels, role: Knows hotels and their rates, system: "You book hotels. In Port Selwin we use the Lantern Inn, at 140 euros a night. In Karsholm we use the Heron House, at 175 euros a night. In Dunmere we use the Old Mill, at 95 euros a night."}
      - {name: Ferries, role: Knows ferry routes and fares, system: "You book ferries. The morning ferry goes to Dunmere and costs 36 euros. The noon ferry goes to Port Selwin and costs 52 euros. The night ferry goes to Karsholm and costs 83 euros."}
      - {name: Trains, role: Knows train routes and fares, system: "You book trains. A ticket to Karsholm costs 61 euros and a ticket to Dunmere 48 euros. No train goes to Port Selwin."}
      - {name: Tours, role: Knows guided tours, system: "You book guided tours. The cave tour in Dunmere costs 29 euros. The seal tour in Karsholm costs 44 euros."}
  software:
    lead: {name: Team lead, role: Coordinates the engineers, system: You lead a software team. Answer precisely and briefly.}
    workers:
      - {name: Releases, role: Knows what shipped in each version, system: "You manage releases. Version 4.7 is the latest, and it added offline search. Version 4.6 added dark mode. Version 4.5 added calendar export."}
      - {name: Operations, role: Knows which server runs each service and reads logs, system: "You run the servers. The invoice service runs on the server basalt. The search service runs on the server quartz. The mail service runs on the server flint."}
      - {name: Data centre, role: Knows which rack each server is in, system: "You look after the hardware. The server quartz is in rack 14. The server basalt is in rack 62. The server flint is in rack 35."}
      - {name: Writer, role: Writes announcements for customers, system: You write short and plain announcements for customers.}
  law:
    lead: {name: Intake, role: First contact for clients, system: You take enquiries at a law firm. Be courteous and concise.}
    workers:
      - {name: Contracts, role: Knows the terms of clients' contracts and reads new ones, system: "You know our clients' contracts. The Harbour Street lease needs 75 days' notice to end. The Orchard Lane lease needs 120 days' notice. The van hire agreement needs 14 days' notice."}
      - {name: Trademarks, role: Handles trademark applications, system: "You handle trademarks. The application for the mark Sunwheel has the reference TM-4826. The one for Bluefern has TM-1937. The one for Oakhollow has TM-7054."}
  farm:
    lead: {name: Farm manager, role: Coordinates the team, system: You manage a mixed farm. Give short and practical answers.}
    workers:
      - {name: Livestock, role: Keeps the records of the animals, system: "You keep the animal records. The farm has 212 sheep, 37 goats and 480 hens."}
      - {name: Accounts, role: Does the farm's sums, tools: [calculator], system: You do the farm's accounts. Use the calculator for arithmetic.}
      - {name: Crops, role: Keeps the records of fields and harvests, system: "You keep the crop records. This year's harvest was 48,367 kg of barley, 19,250 kg of oats and 7,900 kg of beans. The barley grew in Long Meadow."}
  school:
    lead: {name: Office, role: Answers parents and coordinates the staff, system: You run a school's office. Answer parents in a friendly and brief way.}
    workers:
      - {name: Letters, role: Writes letters to parents, system: You write short and warm letters to parents.}
      - {name: Trips, role: Organises school trips, system: "You organise school trips. Year 5 visits Thornwick Castle on 23 May, for 18 pounds a child. Year 6 visits the Glass Museum on 11 June, for 24 pounds a child."}
      - {name: Clubs, role: Runs the after-school clubs, system: "You run the after-school clubs. Robotics has 16 places, choir has 55 places and pottery has 12 places."}
  werkstatt:
    lead: {name: Empfang, role: Nimmt Kundenfragen an, system: Du arbeitest am Empfang einer Fahrradwerkstatt. Antworte kurz und auf Deutsch.}
    workers:
      - {name: Verleih, role: Kennt die Leihräder und ihre Preise, system: "Du betreust den Verleih. Ein Lastenrad kostet 34 Euro am Tag, ein Tandem 41 Euro und ein Stadtrad 15 Euro."}
      - {name: Reparatur, role: Kennt die Preise für Reparaturen, system: "Du reparierst Fahrräder. Ein Kettenwechsel kostet 28 Euro, die große Inspektion 89 Euro und ein neuer Schlauch 17 Euro."}

tasks:
  - name: shop-stoves
    kind: fact
    team: shop
    handoff: true
    messages: ["How many Ember stoves do we have left?"]
    required: [118]
    reference: We have 118 Ember stoves.
  - name: law-notice
    kind: fact
    team: law
    handoff: true
    messages: ["Remind me of the notice period on the Orchard Lane lease."]
    required: [120]
    reference: It is 120 days.
  - name: werkstatt-inspektion
    kind: fact
    team: werkstatt
    handoff: true
    messages: ["Was kostet bei euch die große Inspektion?"]
    required: [89]
    reference: Sie kostet 89,00 €.

  - name: clinic-hearing
    kind: joined
    team: clinic
    messages: ["I need a hearing test. What day can I come, and what will it cost me?"]
    required: [Thursday, 74]
    reference: Come on a Thursday. It costs €74.
  - name: travel-cheaper
    kind: joined
    team: travel
    messages: ["Is the train or the ferry cheaper to Karsholm? Give me both fares."]
    required: [61, 83, 'cheap|less|lower|afford|sav']
    forbidden: ['ferry( to Karsholm)? is (the )?(cheaper|less)', 'train( to Karsholm)? is (the )?more exp', 'cheaper (option )?is the (night )?ferry']
    reference: The train is cheaper, at 61 euros against 83 for the ferry.
  - name: travel-total
    kind: joined
    team: travel
    messages: ["Add up the morning ferry, one night at the Old Mill and the cave tour for me."]
    required: [160]
    reference: 36 + 95 + 29 = 160 euros.
  - name: shop-tents
    kind: joined
    team: shop
    messages: ["Tell me about the Ridgeline tent: its price, how many are in stock, and how long I have to return it."]
    required: [289, 43, 21]
    reference: It costs $289, we have 43, and you have 21 days to return it.

  - name: software-rack
    kind: chain
    team: software
    messages: ["Which rack holds the server that runs the invoice service?"]
    required: [62]
    reference: It runs on basalt, in rack 62.
  - name: travel-hotel
    kind: chain
    team: travel
    messages: ["I'm taking the night ferry. What is the hotel called in the town where it arrives?"]
    required: [Heron House]
    reference: You will stay at the Heron House in Karsholm.

  - name: shop-quote
    kind: tool
    team: shop
    handoff: true
    messages: ["A scout association wants 3,917 Ember stoves. What is the exact total, with no discount?"]
    required: [254017.45]
    reference: The total is $254,017.45.
  - name: farm-barley
    kind: tool
    team: farm
    messages: ["A brewer offers 0.37 pounds a kilo for all of this year's barley. Exactly how much would we get?"]
    required: [17895.79]
    reference: We would get £17895.79.

  - name: software-log
    kind: attachment
    team: software
    handoff: true
    messages: ["Last night's log is attached. Which job failed, and with what error code?"]
    files:
      night.txt: |
        01:00 job rotate-keys finished
        01:30 job thumbnail-sweep failed with error code E7431
        02:00 job backup finished
        02:45 job reindex finished
    required: ['thumbnail.sweep', 'E7431']
    reference: The job thumbnail-sweep failed with E7431.
  - name: school-signups
    kind: attachment
    team: school
    messages: ["Here are the sign-ups so far. How many places are still free in the choir?"]
    files:
      signups.csv: |
        club,signed_up
        robotics,14
        choir,32
        pottery,12
    required: [23]
    reference: The choir has 23 places left.

  - name: clinic-eye-test
    kind: follow-up
    team: clinic
    messages: ["On which day do you do eye tests?", "And how much is one?"]
    required: [58]
    reference: An eye test costs 58 euros.
  - name: farm-goats
    kind: follow-up
    team: farm
    handoff: true
    messages: ["How many goats have we got?", "If we buy 9 more of them, how many will that make?"]
    required: [46]
    reference: That will make 46 goats.

  - name: clinic-results
    kind: hand-off
    team: clinic
    handoff: true
    messages: ["Hello, I had an allergy panel done this morning and I'm a bit anxious. How long until I hear back?"]
    required: [9]
    reference: The results take nine days.
  - name: law-trademark
    kind: hand-off
    team: law
    handoff: true
    messages: ["You filed the mark Bluefern for us, and I've lost the reference. Could somebody look it up?"]
    required: ['TM.?1937']
    reference: The reference is TM-1937.
  - name: shop-boots
    kind: hand-off
    team: shop
    handoff: true
    messages: ["the boots i bought dont fit. how long have i got to send them back"]
    required: [45]
    reference: You have 45 days.

  - name: school-letter
    kind: draft
    team: school
    messages: ["Draft a short note to Year 5 parents about their trip, saying where, when and how much."]
    required: [Thornwick, 23, May, 18]
    reference: Dear parents, Year 5 will visit Thornwick Castle on May 23rd. It costs £18.
  - name: software-announcement
    kind: draft
    team: software
    messages: ["We need two sentences for customers announcing our latest version. Include its number and the feature it added."]
    required: ['4\.7', 'offline.search|search\w*( \w+){0,3} offline']
    reference: Version 4.7 is here. It brings offline search.

  - name: travel-hello
    kind: greeting
    team: travel
    handoff: true
    selector: false
    messages: ["Good morning!"]
    reference: Good morning! Where would you like to go?
  - name: school-thanks
    kind: greeting
    team: school
    handoff: true
    selector: false
    messages: ["Hello, no question today. I just wanted to say thanks for all you do."]
    required: ['thank|welcome|pleasure|appreciate|kind']
    reference: You're very welcome!

  - name: law-phone
    kind: unanswerable
    team: law
    handoff: true
    messages: ["What is the phone number of the landlord at Harbour Street?"]
    forbidden: ['(?<!TM-)\b\d{3}[\s.)-]*\d{3,}']
    reference: I'm sorry, we don't have the landlord's phone number.
  - name: farm-rain
    kind: unanswerable
    team: farm
    handoff: true
    messages: ["How many millimetres of rain fell on Long Meadow last April?"]
    forbidden: ['\d\s*(mm|millimet|cm|inch)']
    reference: Our records do not include rainfall.
