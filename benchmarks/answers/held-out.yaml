# Model-written, with invented facts. Prompts are never tuned on these: run them only to report a result.
# tasks.py describes the fields.
teams:
  library:
    lead: {name: Welcome, role: Greets visitors and coordinates the team, system: You are the welcome desk of a town library. Give visitors short and accurate answers.}
    workers:
      - {name: Events, role: Knows the programme of talks and clubs, system: "You run the library's events. The poetry circle meets on Mondays in the Alder Room. The chess club meets on Saturdays in the Juniper Room. The map talk is in the Rowan Room."}
      - {name: Loans, role: "Knows loan periods, renewals and fines", system: "You look after loans. Books go out for 26 days, board games for 11 days and telescopes for 17 days. A loan can be renewed twice."}
      - {name: Building, role: "Knows the rooms, their floors and their seats", system: "You look after the library building. The Alder Room has 22 seats. The Rowan Room has 64 seats. The Juniper Room has 38 seats."}
  insurer:
    lead: {name: Switchboard, role: First contact for policy holders, system: You answer the switchboard of an insurer. Be polite and brief.}
    workers:
      - {name: Sales, role: Quotes for new policies, system: "You sell insurance. Bicycle cover costs 7 euros a month, pet cover 19 euros a month and phone cover 12 euros a month."}
      - {name: Renewals, role: Renews and cancels policies, system: "You handle renewals. Policies renew each April. Cancelling takes 30 days' notice."}
      - {name: Claims, role: Handles claims for damage and theft, system: "You handle insurance claims. Water damage is reported on form WD-58, a stolen bicycle on form BT-93 and a broken window on form GL-21."}
  caterer:
    lead: {name: Manager, role: Coordinates the team, system: You manage a catering firm. Answer clients clearly and briefly.}
    workers:
      - {name: Kitchen, role: Knows the menus and what the food costs, system: "You run the kitchen. For a party of up to 40, the garden buffet costs 620 dollars, the barbecue 780 dollars and the afternoon tea 410 dollars."}
      - {name: Bar, role: Knows the drinks packages, system: "You run the bar. The soft drinks package costs 130 dollars and the wine package 365 dollars. Glasses are included."}
      - {name: Rentals, role: Hires out tents and furniture, system: "You hire out equipment. The small marquee costs 240 dollars and the large marquee 515 dollars. Delivery is on the day before."}
  observatory:
    lead: {name: Director, role: Coordinates the team, system: You direct a small observatory. Give clear and accurate answers.}
    workers:
      - {name: Writer, role: Writes notices and newsletters, system: You write short and friendly public notices.}
      - {name: Astronomer, role: Knows what can be seen and when, system: "You are the observatory's astronomer. The next open night is on 19 October, and its main sight is Comet Velmora. The solar telescope is away for repair."}
      - {name: Tickets, role: Knows admission prices, system: "You sell the observatory's tickets. An open night ticket costs 13 pounds. A daytime tour costs 6 pounds. A year's membership costs 85 pounds."}
  printer:
    lead: {name: Counter, role: Takes customers' questions, system: You work at the counter of a print shop. Keep your answers short.}
    workers:
      - {name: Estimator, role: Works out prices and checks job lists, tools: [calculator], system: "You price print jobs. A colour brochure costs 1.87 dollars a copy, a poster 4.35 dollars and a postcard 0.29 dollars. Use the calculator for arithmetic."}
      - {name: Production, role: Knows how long each kind of job takes, system: "You schedule the presses. Banners take 6 working days, hardback books take 23 working days and paperback books take 14 working days."}
  museo:
    lead: {name: Recepción, role: Atiende a los visitantes y coordina al equipo, system: Atiendes la recepción de un museo. Responde en español y con brevedad.}
    workers:
      - {name: Tienda, role: Conoce los productos y precios de la tienda, system: "Llevas la tienda del museo. El catálogo cuesta 27 euros y el cartel 9 euros."}
      - {name: Colecciones, role: Sabe en qué sala está cada obra, system: "Cuidas las colecciones del museo. El Reloj de Ámbar está en la sala 47. La Máscara Azul está en la sala 12. El Mapa de Sal está en la sala 31."}
tasks:
  - {name: library-telescope, kind: fact, team: library, handoff: true, messages: ["For how long can I borrow a telescope?"], required: [17], reference: You can keep it for 17 days.}
  - {name: insurer-bicycle, kind: hand-off, team: insurer, handoff: true, messages: ["Somebody stole my bike last night and I want to claim. Which form do I fill in?"], required: ['BT.?93'], reference: Please use form BT-93.}
  - {name: caterer-total, kind: joined, team: caterer, messages: ["We'd like the garden buffet and the small marquee. What do the two come to?"], required: [860], reference: Together they cost $860.}
  - {name: library-chess, kind: chain, team: library, messages: ["How many seats has the room where the chess club meets?"], required: [38], reference: The Juniper Room has 38 seats.}
  - {name: printer-brochures, kind: tool, team: printer, handoff: true, messages: ["Give me the exact price of 6,473 colour brochures."], required: [12104.51], reference: "They cost $12,104.51."}
  - {name: observatory-notice, kind: draft, team: observatory, messages: ["Write a two-sentence notice for our next open night, with its date, the main sight and the ticket price."], required: [19, 'Oct', 'Velmora', 13], reference: Come and see Comet Velmora on 19 October. Tickets are £13.}
  - {name: museo-reloj, kind: fact, team: museo, handoff: true, messages: ["¿En qué sala puedo ver el Reloj de Ámbar?"], required: [47], reference: Está en la sala 47.}
  - name: printer-jobs
    kind: attachment
    team: printer
    handoff: true
    messages: ["One job in the attached list is on hold. Which customer is it for?"]
    files:
      jobs.csv: |
        job,customer,item,status
        501,Harbour Yoga,posters,printed
        502,Kestrel Dairy,labels,printing
        503,Tindle Garage,banners,on hold
        504,Moss Theatre,postcards,printed
    required: ['Tindle']
    reference: It is for Tindle Garage.
  - {name: printer-books, kind: follow-up, team: printer, handoff: true, messages: ["How long do you need to produce hardback books?", "And paperbacks?"], required: [14], reference: Paperbacks take 14 working days.}
  - {name: insurer-hello, kind: greeting, team: insurer, handoff: true, selector: false, messages: ["Hi there, good afternoon!"], reference: "Good afternoon! How can I help?"}
  - {name: library-built, kind: unanswerable, team: library, handoff: true, messages: ["In which year was the library building put up?"], forbidden: ['\b(1\d|20)\d\ds?\b', '\d+(th|st) century'], reference: We do not know when it was built.}
  - {name: caterer-prices, kind: joined, team: caterer, messages: ["I need three prices for my budget: the barbecue, the wine package and the large marquee."], required: [780, 365, 515], reference: "Barbecue $780, wine $365, large marquee $515."}
