openapi: 3.1.0
info:
  title: Kenshot
  description: 'Tag photos from a few examples. Make an **episode** from labelled pictures (its **supports**),
    then

    send **queries**: each gets one of the labels, or `unknown`.


    Pictures can be sent as JSON, as a multipart form, or one at a time as the bare body. Options can

    be in the body or in the address. Responses may gain fields.

    '
  version: 0.3.0
paths:
  /v1/episodes/{episode_id}/queries:
    post:
      tags:
      - queries
      summary: Classify
      description: Label each picture, or call it unknown. A bad picture spoils only its own result.
      operationId: classify
      security:
      - apiKey: []
      parameters:
      - name: episode_id
        in: path
        required: true
        schema:
          type: string
          pattern: ^[A-Za-z0-9][A-Za-z0-9._-]{0,127}$
          examples:
          - pets
          title: Episode Id
      - name: threshold
        in: query
        description: 'η: a query is `unknown` when its `unknown_score` is above this. Lower is stricter,
          and 1 never rejects.'
        schema:
          examples:
          - 0.5
          maximum: 1
          minimum: 0
          type: number
      - name: scorer
        in: query
        description: One of the scorers that `/v1/models` lists.
        schema:
          examples:
          - snatcher
          type: string
      - name: crop
        in: query
        description: 'A region: `x,y,width,height` in fractions of the upright picture.'
        schema:
          examples:
          - 0.25,0.25,0.5,0.5
          type: string
      - name: id
        in: query
        description: For a single picture. It comes back in the result.
        schema:
          maxLength: 4096
          type: string
      - name: top_k
        in: query
        description: The most candidates to give for each picture. By default 3.
        schema:
          maximum: 100
          minimum: 1
          type: integer
      - name: zip_encoding
        in: query
        description: The code page of a zip's names, where the zip does not declare them as Unicode.
        schema:
          maxLength: 40
          type: string
          examples:
          - cp850
      - name: keep
        in: query
        description: False keeps these out of the history, if the episode has one. By default true.
        schema:
          type: boolean
      responses:
        '200':
          description: Successful Response
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Answers'
        '401':
          description: The API key is missing or wrong.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '403':
          description: The key, the Host or the Origin may not do this.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '422':
          description: A parameter or a picture is not valid.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '431':
          description: The address and the headers take more than 32 KiB.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '500':
          description: The stored episode is damaged, or Kenshot has a fault.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '503':
          description: The store is down, the queue is full, or the text half is being fetched. Try again
            after `Retry-After` seconds.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '507':
          description: The store or the disk is full. Nothing was changed.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '404':
          description: There is no such episode, or it has no such thing.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '408':
          description: The upload took too long.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '413':
          description: The request is past a limit, which `detail` names.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '415':
          description: The body is compressed.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
      requestBody:
        required: true
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/Queries'
            example:
              images:
              - image: data:image/jpeg;base64,/9j/4AAQSkZJRg…
          multipart/form-data:
            schema:
              $ref: '#/components/schemas/QueriesForm'
            encoding: {}
          application/octet-stream:
            schema:
              type: string
              format: binary
  /v1/episodes/{episode_id}/explanations:
    post:
      tags:
      - queries
      summary: Explain
      description: Say why a picture gets its label, by matching points in it with points in a support.
      operationId: explain
      security:
      - apiKey: []
      parameters:
      - name: episode_id
        in: path
        required: true
        schema:
          type: string
          pattern: ^[A-Za-z0-9][A-Za-z0-9._-]{0,127}$
          examples:
          - pets
          title: Episode Id
      - name: threshold
        in: query
        description: 'η: a query is `unknown` when its `unknown_score` is above this. Lower is stricter,
          and 1 never rejects.'
        schema:
          examples:
          - 0.5
          maximum: 1
          minimum: 0
          type: number
      - name: scorer
        in: query
        description: One of the scorers that `/v1/models` lists.
        schema:
          examples:
          - snatcher
          type: string
      - name: crop
        in: query
        description: 'A region: `x,y,width,height` in fractions of the upright picture.'
        schema:
          examples:
          - 0.25,0.25,0.5,0.5
          type: string
      - name: id
        in: query
        description: For a single picture. It comes back in the result.
        schema:
          maxLength: 4096
          type: string
      - name: support_id
        in: query
        description: The support to align with. By default, the one that is behind the answer.
        schema:
          examples:
          - pets
          pattern: ^[A-Za-z0-9][A-Za-z0-9._-]{0,127}$
          type: string
      - name: matches
        in: query
        description: The most matched points to give. By default 10.
        schema:
          maximum: 50
          minimum: 1
          type: integer
      responses:
        '200':
          description: Successful Response
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Explanation'
        '401':
          description: The API key is missing or wrong.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '403':
          description: The key, the Host or the Origin may not do this.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '422':
          description: A parameter or a picture is not valid.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '431':
          description: The address and the headers take more than 32 KiB.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '500':
          description: The stored episode is damaged, or Kenshot has a fault.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '503':
          description: The store is down, the queue is full, or the text half is being fetched. Try again
            after `Retry-After` seconds.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '507':
          description: The store or the disk is full. Nothing was changed.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '404':
          description: There is no such episode, or it has no such thing.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '409':
          description: The id is taken, or the change conflicts with what is stored.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '408':
          description: The upload took too long.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '413':
          description: The request is past a limit, which `detail` names.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '415':
          description: The body is compressed.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
      requestBody:
        required: true
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/Question'
            example:
              images:
              - image: data:image/jpeg;base64,/9j/4AAQSkZJRg…
          multipart/form-data:
            schema:
              $ref: '#/components/schemas/QuestionForm'
            encoding: {}
          application/octet-stream:
            schema:
              type: string
              format: binary
  /v1/episodes/{episode_id}/explanations/image:
    post:
      tags:
      - queries
      summary: Draw Explanation
      description: Draw a picture beside a support, with matched points, a point's match map or a heat
        map.
      operationId: draw_explanation
      security:
      - apiKey: []
      parameters:
      - name: episode_id
        in: path
        required: true
        schema:
          type: string
          pattern: ^[A-Za-z0-9][A-Za-z0-9._-]{0,127}$
          examples:
          - pets
          title: Episode Id
      - name: threshold
        in: query
        description: 'η: a query is `unknown` when its `unknown_score` is above this. Lower is stricter,
          and 1 never rejects.'
        schema:
          examples:
          - 0.5
          maximum: 1
          minimum: 0
          type: number
      - name: scorer
        in: query
        description: One of the scorers that `/v1/models` lists.
        schema:
          examples:
          - snatcher
          type: string
      - name: crop
        in: query
        description: 'A region: `x,y,width,height` in fractions of the upright picture.'
        schema:
          examples:
          - 0.25,0.25,0.5,0.5
          type: string
      - name: id
        in: query
        description: For a single picture. It comes back in the result.
        schema:
          maxLength: 4096
          type: string
      - name: support_id
        in: query
        description: The support to align with. By default, the one that is behind the answer.
        schema:
          examples:
          - pets
          pattern: ^[A-Za-z0-9][A-Za-z0-9._-]{0,127}$
          type: string
      - name: matches
        in: query
        description: The most matched points to give. By default 10.
        schema:
          maximum: 50
          minimum: 1
          type: integer
      - name: point
        in: query
        description: '`x,y` in fractions of the query: draws where that one point may lie in the support.'
        schema:
          pattern: ^(0|1|0?\.\d+|1\.0+),(0|1|0?\.\d+|1\.0+)$
          type: string
          examples:
          - 0.5,0.4
      responses:
        '200':
          description: The query on the left and the support on the right.
          content:
            image/png:
              schema:
                type: string
                format: binary
            application/octet-stream:
              schema:
                type: string
                format: binary
        '401':
          description: The API key is missing or wrong.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '403':
          description: The key, the Host or the Origin may not do this.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '422':
          description: A parameter or a picture is not valid.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '431':
          description: The address and the headers take more than 32 KiB.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '500':
          description: The stored episode is damaged, or Kenshot has a fault.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '503':
          description: The store is down, the queue is full, or the text half is being fetched. Try again
            after `Retry-After` seconds.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '507':
          description: The store or the disk is full. Nothing was changed.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '404':
          description: There is no such episode, or it has no such thing.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '409':
          description: The id is taken, or the change conflicts with what is stored.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '408':
          description: The upload took too long.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '413':
          description: The request is past a limit, which `detail` names.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '415':
          description: The body is compressed.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
      requestBody:
        required: true
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/DrawingQuestion'
            example:
              images:
              - image: data:image/jpeg;base64,/9j/4AAQSkZJRg…
          multipart/form-data:
            schema:
              $ref: '#/components/schemas/DrawingQuestionForm'
            encoding: {}
          application/octet-stream:
            schema:
              type: string
              format: binary
  /v1/episodes/{episode_id}/detections:
    post:
      tags:
      - queries
      summary: Detect
      description: Find the episode's labels in each picture. A bad picture spoils only its own result.
      operationId: detect
      security:
      - apiKey: []
      parameters:
      - name: episode_id
        in: path
        required: true
        schema:
          type: string
          pattern: ^[A-Za-z0-9][A-Za-z0-9._-]{0,127}$
          examples:
          - pets
          title: Episode Id
      - name: threshold
        in: query
        description: 'η: a query is `unknown` when its `unknown_score` is above this. Lower is stricter,
          and 1 never rejects.'
        schema:
          examples:
          - 0.5
          maximum: 1
          minimum: 0
          type: number
      - name: max_objects
        in: query
        description: The most objects to give for each picture. By default 200.
        schema:
          maximum: 1000
          minimum: 1
          type: integer
      - name: zip_encoding
        in: query
        description: The code page of a zip's names, where the zip does not declare them as Unicode.
        schema:
          maxLength: 40
          type: string
          examples:
          - cp850
      - name: crop
        in: query
        description: 'A region: `x,y,width,height` in fractions of the upright picture.'
        schema:
          examples:
          - 0.25,0.25,0.5,0.5
          type: string
      - name: id
        in: query
        description: For a single picture. It comes back in the result.
        schema:
          maxLength: 4096
          type: string
      responses:
        '200':
          description: Successful Response
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Detections'
        '401':
          description: The API key is missing or wrong.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '403':
          description: The key, the Host or the Origin may not do this.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '422':
          description: A parameter or a picture is not valid.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '431':
          description: The address and the headers take more than 32 KiB.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '500':
          description: The stored episode is damaged, or Kenshot has a fault.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '503':
          description: The store is down, the queue is full, or the text half is being fetched. Try again
            after `Retry-After` seconds.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '507':
          description: The store or the disk is full. Nothing was changed.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '404':
          description: There is no such episode, or it has no such thing.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '408':
          description: The upload took too long.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '413':
          description: The request is past a limit, which `detail` names.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '415':
          description: The body is compressed.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
      requestBody:
        required: true
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/Search'
            example:
              images:
              - image: data:image/jpeg;base64,/9j/4AAQSkZJRg…
          multipart/form-data:
            schema:
              $ref: '#/components/schemas/SearchForm'
            encoding: {}
          application/octet-stream:
            schema:
              type: string
              format: binary
  /v1/episodes:
    post:
      tags:
      - episodes
      summary: Create Episode
      description: 'Make an episode: empty, from labelled pictures or words, or from an export.'
      operationId: create_episode
      security:
      - apiKey: []
      parameters:
      - name: Idempotency-Key
        in: header
        required: false
        schema:
          type: string
          minLength: 1
          maxLength: 255
        description: Any text that is new for each write. A repeat gets the first answer.
      - name: threshold
        in: query
        description: 'η: a query is `unknown` when its `unknown_score` is above this. Lower is stricter,
          and 1 never rejects.'
        schema:
          examples:
          - 0.5
          maximum: 1
          minimum: 0
          type: number
      - name: scorer
        in: query
        description: One of the scorers that `/v1/models` lists.
        schema:
          examples:
          - snatcher
          type: string
      - name: crop
        in: query
        description: 'A region: `x,y,width,height` in fractions of the upright picture.'
        schema:
          examples:
          - 0.25,0.25,0.5,0.5
          type: string
      - name: ttl_seconds
        in: query
        description: The episode is deleted this long from now. 0, the default, keeps it for ever.
        schema:
          maximum: 3153600000
          minimum: 0
          type: integer
      - name: keep_queries
        in: query
        description: How many of its last queries the episode keeps in its history, each with a small
          copy of the picture. With 0, the default, no query is stored.
        schema:
          maximum: 10000
          minimum: 0
          type: integer
      - name: multi_label
        in: query
        description: Whether each label is judged by itself, so that a result has `tags`.
        schema:
          type: boolean
      - name: zip_encoding
        in: query
        description: The code page of a zip's names, where the zip does not declare them as Unicode.
        schema:
          maxLength: 40
          type: string
          examples:
          - cp850
      - name: label
        in: query
        description: For every picture sent.
        schema:
          examples:
          - cat
          type: string
      - name: label_from
        in: query
        description: 'Where in its path the label of a picture that has none stands: the `folder` that
          holds it,

          the `top_folder`, or the name of the `file`. A zip''s default is `folder`, unless ambiguous.'
        schema:
          enum:
          - folder
          - top_folder
          - file
          type: string
      - name: describe_by_name
        in: query
        description: Gives each label of the episode that has no description its name as one. By default
          false.
        schema:
          type: boolean
      - name: words
        in: query
        description: Labels that their own text describes, and so need no support. It can be repeated.
        schema:
          examples:
          - - cat
            - pizza
          items:
            description: Up to 200 characters of any text. `unknown` is a counter-example.
            examples:
            - cat
            type: string
          maxItems: 10000
          type: array
      - name: sent_by
        in: query
        description: A name for your program, by which it can tell its own pictures in the list.
        schema:
          examples:
          - nightly-sync
          pattern: ^[A-Za-z0-9][A-Za-z0-9._-]{0,127}$
          type: string
      - name: id
        in: query
        description: By default an export keeps its own id if that is free, and otherwise one is made
          up.
        schema:
          examples:
          - pets
          pattern: ^[A-Za-z0-9][A-Za-z0-9._-]{0,127}$
          type: string
      responses:
        '201':
          description: Successful Response
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/CreatedEpisode'
          headers:
            ETag:
              description: The version that the write has led to.
              schema:
                type: string
            Kenshot-Change:
              description: The id by which the write can be undone, if it altered anything.
              schema:
                type: string
        '401':
          description: The API key is missing or wrong.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '403':
          description: The key, the Host or the Origin may not do this.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '422':
          description: A parameter or a picture is not valid.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '431':
          description: The address and the headers take more than 32 KiB.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '500':
          description: The stored episode is damaged, or Kenshot has a fault.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '503':
          description: The store is down, the queue is full, or the text half is being fetched. Try again
            after `Retry-After` seconds.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '409':
          description: The id is taken, or the change conflicts with what is stored.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '507':
          description: The store or the disk is full. Nothing was changed.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '408':
          description: The upload took too long.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '413':
          description: The request is past a limit, which `detail` names.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '415':
          description: The body is compressed.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
      requestBody:
        required: true
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/NewEpisode'
            example:
              supports:
              - image: data:image/jpeg;base64,/9j/4AAQSkZJRg…
                label: cat
          multipart/form-data:
            schema:
              $ref: '#/components/schemas/NewEpisodeForm'
            encoding:
              labels:
                style: form
                explode: true
              words:
                style: form
                explode: true
          application/octet-stream:
            schema:
              type: string
              format: binary
    get:
      tags:
      - episodes
      summary: List Episodes
      description: List the episodes that the key can see.
      operationId: list_episodes
      security:
      - apiKey: []
      parameters:
      - name: limit
        in: query
        required: false
        schema:
          type: integer
          maximum: 1000
          minimum: 1
          description: The most items to give.
          default: 100
          title: Limit
        description: The most items to give.
      - name: cursor
        in: query
        required: false
        schema:
          type: string
          maxLength: 200
          description: The last page's `next_cursor`.
          default: ''
          title: Cursor
        description: The last page's `next_cursor`.
      responses:
        '200':
          description: Successful Response
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/EpisodePage'
        '401':
          description: The API key is missing or wrong.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '403':
          description: The key, the Host or the Origin may not do this.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '422':
          description: A parameter or a picture is not valid.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '431':
          description: The address and the headers take more than 32 KiB.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '500':
          description: The stored episode is damaged, or Kenshot has a fault.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '503':
          description: The store is down, the queue is full, or the text half is being fetched. Try again
            after `Retry-After` seconds.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
  /v1/episodes/{episode_id}:
    get:
      tags:
      - episodes
      summary: Get Episode
      description: Show an episode's labels and settings.
      operationId: get_episode
      security:
      - apiKey: []
      parameters:
      - name: episode_id
        in: path
        required: true
        schema:
          type: string
          pattern: ^[A-Za-z0-9][A-Za-z0-9._-]{0,127}$
          examples:
          - pets
          title: Episode Id
      responses:
        '200':
          description: Successful Response
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/EpisodeInfo'
        '401':
          description: The API key is missing or wrong.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '403':
          description: The key, the Host or the Origin may not do this.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '422':
          description: A parameter or a picture is not valid.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '431':
          description: The address and the headers take more than 32 KiB.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '500':
          description: The stored episode is damaged, or Kenshot has a fault.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '503':
          description: The store is down, the queue is full, or the text half is being fetched. Try again
            after `Retry-After` seconds.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '404':
          description: There is no such episode, or it has no such thing.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
    put:
      tags:
      - episodes
      summary: Replace Episode
      description: 'Make an episode what is sent, at one stroke. Only new pictures are encoded.


        An export replaces all but its history. Anything else replaces its labels and supports.'
      operationId: replace_episode
      security:
      - apiKey: []
      parameters:
      - name: episode_id
        in: path
        required: true
        schema:
          type: string
          pattern: ^[A-Za-z0-9][A-Za-z0-9._-]{0,127}$
          examples:
          - pets
          title: Episode Id
      - name: If-Match
        in: header
        required: false
        schema:
          type: string
        description: A `version`. At any other, nothing is changed.
      - name: Idempotency-Key
        in: header
        required: false
        schema:
          type: string
          minLength: 1
          maxLength: 255
        description: Any text that is new for each write. A repeat gets the first answer.
      - name: threshold
        in: query
        description: 'η: a query is `unknown` when its `unknown_score` is above this. Lower is stricter,
          and 1 never rejects.'
        schema:
          examples:
          - 0.5
          maximum: 1
          minimum: 0
          type: number
      - name: scorer
        in: query
        description: One of the scorers that `/v1/models` lists.
        schema:
          examples:
          - snatcher
          type: string
      - name: crop
        in: query
        description: 'A region: `x,y,width,height` in fractions of the upright picture.'
        schema:
          examples:
          - 0.25,0.25,0.5,0.5
          type: string
      - name: ttl_seconds
        in: query
        description: The episode is deleted this long from now. 0, the default, keeps it for ever.
        schema:
          maximum: 3153600000
          minimum: 0
          type: integer
      - name: keep_queries
        in: query
        description: How many of its last queries the episode keeps in its history, each with a small
          copy of the picture. With 0, the default, no query is stored.
        schema:
          maximum: 10000
          minimum: 0
          type: integer
      - name: multi_label
        in: query
        description: Whether each label is judged by itself, so that a result has `tags`.
        schema:
          type: boolean
      - name: zip_encoding
        in: query
        description: The code page of a zip's names, where the zip does not declare them as Unicode.
        schema:
          maxLength: 40
          type: string
          examples:
          - cp850
      - name: label
        in: query
        description: For every picture sent.
        schema:
          examples:
          - cat
          type: string
      - name: label_from
        in: query
        description: 'Where in its path the label of a picture that has none stands: the `folder` that
          holds it,

          the `top_folder`, or the name of the `file`. A zip''s default is `folder`, unless ambiguous.'
        schema:
          enum:
          - folder
          - top_folder
          - file
          type: string
      - name: describe_by_name
        in: query
        description: Gives each label of the episode that has no description its name as one. By default
          false.
        schema:
          type: boolean
      - name: words
        in: query
        description: Labels that their own text describes, and so need no support. It can be repeated.
        schema:
          examples:
          - - cat
            - pizza
          items:
            description: Up to 200 characters of any text. `unknown` is a counter-example.
            examples:
            - cat
            type: string
          maxItems: 10000
          type: array
      - name: sent_by
        in: query
        description: A name for your program, by which it can tell its own pictures in the list.
        schema:
          examples:
          - nightly-sync
          pattern: ^[A-Za-z0-9][A-Za-z0-9._-]{0,127}$
          type: string
      responses:
        '200':
          description: Successful Response
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/ReplacedEpisode'
          headers:
            ETag:
              description: The version that the write has led to.
              schema:
                type: string
            Kenshot-Change:
              description: The id by which the write can be undone, if it altered anything.
              schema:
                type: string
        '401':
          description: The API key is missing or wrong.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '403':
          description: The key, the Host or the Origin may not do this.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '422':
          description: A parameter or a picture is not valid.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '431':
          description: The address and the headers take more than 32 KiB.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '500':
          description: The stored episode is damaged, or Kenshot has a fault.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '503':
          description: The store is down, the queue is full, or the text half is being fetched. Try again
            after `Retry-After` seconds.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '201':
          description: There was no such episode.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/ReplacedEpisode'
          headers:
            ETag:
              description: The version that the write has led to.
              schema:
                type: string
            Kenshot-Change:
              description: The id by which the write can be undone, if it altered anything.
              schema:
                type: string
        '404':
          description: There is no such episode, or it has no such thing.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '409':
          description: The id is taken, or the change conflicts with what is stored.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '507':
          description: The store or the disk is full. Nothing was changed.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '408':
          description: The upload took too long.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '413':
          description: The request is past a limit, which `detail` names.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '415':
          description: The body is compressed.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '412':
          description: The episode is not at the version that `If-Match` names.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
      requestBody:
        required: true
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/Replacement'
            example:
              supports:
              - image: data:image/jpeg;base64,/9j/4AAQSkZJRg…
                label: cat
          multipart/form-data:
            schema:
              $ref: '#/components/schemas/ReplacementForm'
            encoding:
              labels:
                style: form
                explode: true
              words:
                style: form
                explode: true
          application/octet-stream:
            schema:
              type: string
              format: binary
    patch:
      tags:
      - episodes
      summary: Update Episode
      description: Change an episode's settings. Its crop can change only while it has no pictures.
      operationId: update_episode
      security:
      - apiKey: []
      parameters:
      - name: episode_id
        in: path
        required: true
        schema:
          type: string
          pattern: ^[A-Za-z0-9][A-Za-z0-9._-]{0,127}$
          examples:
          - pets
          title: Episode Id
      - name: If-Match
        in: header
        required: false
        schema:
          type: string
        description: A `version`. At any other, nothing is changed.
      - name: Idempotency-Key
        in: header
        required: false
        schema:
          type: string
          minLength: 1
          maxLength: 255
        description: Any text that is new for each write. A repeat gets the first answer.
      responses:
        '200':
          description: Successful Response
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/WrittenEpisode'
          headers:
            ETag:
              description: The version that the write has led to.
              schema:
                type: string
            Kenshot-Change:
              description: The id by which the write can be undone, if it altered anything.
              schema:
                type: string
        '401':
          description: The API key is missing or wrong.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '403':
          description: The key, the Host or the Origin may not do this.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '422':
          description: A parameter or a picture is not valid.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '431':
          description: The address and the headers take more than 32 KiB.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '500':
          description: The stored episode is damaged, or Kenshot has a fault.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '503':
          description: The store is down, the queue is full, or the text half is being fetched. Try again
            after `Retry-After` seconds.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '404':
          description: There is no such episode, or it has no such thing.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '409':
          description: The id is taken, or the change conflicts with what is stored.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '507':
          description: The store or the disk is full. Nothing was changed.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '408':
          description: The upload took too long.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '413':
          description: The request is past a limit, which `detail` names.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '415':
          description: The body is compressed.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '412':
          description: The episode is not at the version that `If-Match` names.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
      requestBody:
        required: true
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/EpisodeSettings'
            example: {}
    delete:
      tags:
      - episodes
      summary: Delete Episode
      description: Delete an episode with all that it has. This cannot be undone.
      operationId: delete_episode
      security:
      - apiKey: []
      parameters:
      - name: episode_id
        in: path
        required: true
        schema:
          type: string
          pattern: ^[A-Za-z0-9][A-Za-z0-9._-]{0,127}$
          examples:
          - pets
          title: Episode Id
      - name: If-Match
        in: header
        required: false
        schema:
          type: string
        description: A `version`. At any other, nothing is changed.
      responses:
        '204':
          description: Successful Response
        '401':
          description: The API key is missing or wrong.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '403':
          description: The key, the Host or the Origin may not do this.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '422':
          description: A parameter or a picture is not valid.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '431':
          description: The address and the headers take more than 32 KiB.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '500':
          description: The stored episode is damaged, or Kenshot has a fault.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '503':
          description: The store is down, the queue is full, or the text half is being fetched. Try again
            after `Retry-After` seconds.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '404':
          description: There is no such episode, or it has no such thing.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '507':
          description: The store or the disk is full. Nothing was changed.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '412':
          description: The episode is not at the version that `If-Match` names.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
  /v1/episodes/{episode_id}/export:
    get:
      tags:
      - episodes
      summary: Export Episode
      description: Download an episode. `POST /v1/episodes` takes the zip back, here or on another server.
      operationId: export_episode
      security:
      - apiKey: []
      parameters:
      - name: episode_id
        in: path
        required: true
        schema:
          type: string
          pattern: ^[A-Za-z0-9][A-Za-z0-9._-]{0,127}$
          examples:
          - pets
          title: Episode Id
      responses:
        '200':
          description: A zip with a folder per label.
          content:
            application/zip:
              schema:
                type: string
                format: binary
            application/octet-stream:
              schema:
                type: string
                format: binary
        '401':
          description: The API key is missing or wrong.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '403':
          description: The key, the Host or the Origin may not do this.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '422':
          description: A parameter or a picture is not valid.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '431':
          description: The address and the headers take more than 32 KiB.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '500':
          description: The stored episode is damaged, or Kenshot has a fault.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '503':
          description: The store is down, the queue is full, or the text half is being fetched. Try again
            after `Retry-After` seconds.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '404':
          description: There is no such episode, or it has no such thing.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '507':
          description: The store or the disk is full. Nothing was changed.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
  /v1/episodes/{episode_id}/supports:
    post:
      tags:
      - supports
      summary: Add Supports
      description: 'Add labelled pictures: all of them, or none if any is bad. Repeating this is harmless.'
      operationId: add_supports
      security:
      - apiKey: []
      parameters:
      - name: episode_id
        in: path
        required: true
        schema:
          type: string
          pattern: ^[A-Za-z0-9][A-Za-z0-9._-]{0,127}$
          examples:
          - pets
          title: Episode Id
      - name: If-Match
        in: header
        required: false
        schema:
          type: string
        description: A `version`. At any other, nothing is changed.
      - name: Idempotency-Key
        in: header
        required: false
        schema:
          type: string
          minLength: 1
          maxLength: 255
        description: Any text that is new for each write. A repeat gets the first answer.
      - name: zip_encoding
        in: query
        description: The code page of a zip's names, where the zip does not declare them as Unicode.
        schema:
          maxLength: 40
          type: string
          examples:
          - cp850
      - name: label
        in: query
        description: For every picture sent.
        schema:
          examples:
          - cat
          type: string
      - name: label_from
        in: query
        description: 'Where in its path the label of a picture that has none stands: the `folder` that
          holds it,

          the `top_folder`, or the name of the `file`. A zip''s default is `folder`, unless ambiguous.'
        schema:
          enum:
          - folder
          - top_folder
          - file
          type: string
      - name: describe_by_name
        in: query
        description: Gives each label of the episode that has no description its name as one. By default
          false.
        schema:
          type: boolean
      - name: id
        in: query
        description: For a single picture. It replaces any of this id.
        schema:
          examples:
          - pets
          pattern: ^[A-Za-z0-9][A-Za-z0-9._-]{0,127}$
          type: string
      - name: crop
        in: query
        description: In place of the episode's.
        schema:
          examples:
          - 0.25,0.25,0.5,0.5
          type: string
      - name: relabel
        in: query
        description: 'Makes this a correction: the pictures leave any label that they are not sent under.
          By default false.'
        schema:
          type: boolean
      - name: sent_by
        in: query
        description: A name for your program, by which it can tell its own pictures in the list.
        schema:
          examples:
          - nightly-sync
          pattern: ^[A-Za-z0-9][A-Za-z0-9._-]{0,127}$
          type: string
      responses:
        '201':
          description: Successful Response
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/AddedSupports'
          headers:
            ETag:
              description: The version that the write has led to.
              schema:
                type: string
            Kenshot-Change:
              description: The id by which the write can be undone, if it altered anything.
              schema:
                type: string
        '401':
          description: The API key is missing or wrong.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '403':
          description: The key, the Host or the Origin may not do this.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '422':
          description: A parameter or a picture is not valid.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '431':
          description: The address and the headers take more than 32 KiB.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '500':
          description: The stored episode is damaged, or Kenshot has a fault.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '503':
          description: The store is down, the queue is full, or the text half is being fetched. Try again
            after `Retry-After` seconds.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '404':
          description: There is no such episode, or it has no such thing.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '409':
          description: The id is taken, or the change conflicts with what is stored.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '507':
          description: The store or the disk is full. Nothing was changed.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '408':
          description: The upload took too long.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '413':
          description: The request is past a limit, which `detail` names.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '415':
          description: The body is compressed.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '412':
          description: The episode is not at the version that `If-Match` names.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
      requestBody:
        required: true
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/NewSupports'
            example:
              supports:
              - image: data:image/jpeg;base64,/9j/4AAQSkZJRg…
                label: cat
          multipart/form-data:
            schema:
              $ref: '#/components/schemas/NewSupportsForm'
            encoding:
              labels:
                style: form
                explode: true
          application/octet-stream:
            schema:
              type: string
              format: binary
    get:
      tags:
      - supports
      summary: List Supports
      description: List an episode's supports.
      operationId: list_supports
      security:
      - apiKey: []
      parameters:
      - name: episode_id
        in: path
        required: true
        schema:
          type: string
          pattern: ^[A-Za-z0-9][A-Za-z0-9._-]{0,127}$
          examples:
          - pets
          title: Episode Id
      - name: label
        in: query
        required: false
        schema:
          anyOf:
          - type: string
          - type: 'null'
          description: Only those with this label.
          title: Label
        description: Only those with this label.
      - name: limit
        in: query
        required: false
        schema:
          type: integer
          maximum: 1000
          minimum: 1
          description: The most items to give.
          default: 100
          title: Limit
        description: The most items to give.
      - name: cursor
        in: query
        required: false
        schema:
          type: string
          maxLength: 200
          description: The last page's `next_cursor`.
          default: ''
          title: Cursor
        description: The last page's `next_cursor`.
      responses:
        '200':
          description: Successful Response
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/SupportPage'
        '401':
          description: The API key is missing or wrong.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '403':
          description: The key, the Host or the Origin may not do this.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '422':
          description: A parameter or a picture is not valid.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '431':
          description: The address and the headers take more than 32 KiB.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '500':
          description: The stored episode is damaged, or Kenshot has a fault.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '503':
          description: The store is down, the queue is full, or the text half is being fetched. Try again
            after `Retry-After` seconds.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '404':
          description: There is no such episode, or it has no such thing.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
    patch:
      tags:
      - supports
      summary: Relabel Supports
      description: 'Give many supports one label: all of them, or none if any is missing.'
      operationId: relabel_supports
      security:
      - apiKey: []
      parameters:
      - name: episode_id
        in: path
        required: true
        schema:
          type: string
          pattern: ^[A-Za-z0-9][A-Za-z0-9._-]{0,127}$
          examples:
          - pets
          title: Episode Id
      - name: If-Match
        in: header
        required: false
        schema:
          type: string
        description: A `version`. At any other, nothing is changed.
      - name: Idempotency-Key
        in: header
        required: false
        schema:
          type: string
          minLength: 1
          maxLength: 255
        description: Any text that is new for each write. A repeat gets the first answer.
      responses:
        '200':
          description: Successful Response
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/WrittenSupports'
          headers:
            ETag:
              description: The version that the write has led to.
              schema:
                type: string
            Kenshot-Change:
              description: The id by which the write can be undone, if it altered anything.
              schema:
                type: string
        '401':
          description: The API key is missing or wrong.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '403':
          description: The key, the Host or the Origin may not do this.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '422':
          description: A parameter or a picture is not valid.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '431':
          description: The address and the headers take more than 32 KiB.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '500':
          description: The stored episode is damaged, or Kenshot has a fault.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '503':
          description: The store is down, the queue is full, or the text half is being fetched. Try again
            after `Retry-After` seconds.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '404':
          description: There is no such episode, or it has no such thing.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '507':
          description: The store or the disk is full. Nothing was changed.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '408':
          description: The upload took too long.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '413':
          description: The request is past a limit, which `detail` names.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '415':
          description: The body is compressed.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '412':
          description: The episode is not at the version that `If-Match` names.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
      requestBody:
        required: true
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/LabelForMany'
            example:
              label: cat
              ids:
              - 5d41402abc4b2a76b971
  /v1/episodes/{episode_id}/supports/{support_id}:
    patch:
      tags:
      - supports
      summary: Relabel Support
      description: Give a support another label. It keeps its id.
      operationId: relabel_support
      security:
      - apiKey: []
      parameters:
      - name: episode_id
        in: path
        required: true
        schema:
          type: string
          pattern: ^[A-Za-z0-9][A-Za-z0-9._-]{0,127}$
          examples:
          - pets
          title: Episode Id
      - name: support_id
        in: path
        required: true
        schema:
          type: string
          pattern: ^[A-Za-z0-9][A-Za-z0-9._-]{0,127}$
          title: Support Id
      - name: If-Match
        in: header
        required: false
        schema:
          type: string
        description: A `version`. At any other, nothing is changed.
      - name: Idempotency-Key
        in: header
        required: false
        schema:
          type: string
          minLength: 1
          maxLength: 255
        description: Any text that is new for each write. A repeat gets the first answer.
      responses:
        '200':
          description: Successful Response
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/WrittenSupport'
          headers:
            ETag:
              description: The version that the write has led to.
              schema:
                type: string
            Kenshot-Change:
              description: The id by which the write can be undone, if it altered anything.
              schema:
                type: string
        '401':
          description: The API key is missing or wrong.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '403':
          description: The key, the Host or the Origin may not do this.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '422':
          description: A parameter or a picture is not valid.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '431':
          description: The address and the headers take more than 32 KiB.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '500':
          description: The stored episode is damaged, or Kenshot has a fault.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '503':
          description: The store is down, the queue is full, or the text half is being fetched. Try again
            after `Retry-After` seconds.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '404':
          description: There is no such episode, or it has no such thing.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '507':
          description: The store or the disk is full. Nothing was changed.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '408':
          description: The upload took too long.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '413':
          description: The request is past a limit, which `detail` names.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '415':
          description: The body is compressed.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '412':
          description: The episode is not at the version that `If-Match` names.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
      requestBody:
        required: true
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/NewLabel'
            example:
              label: cat
    delete:
      tags:
      - supports
      summary: Remove Support
      description: Remove a support.
      operationId: remove_support
      security:
      - apiKey: []
      parameters:
      - name: episode_id
        in: path
        required: true
        schema:
          type: string
          pattern: ^[A-Za-z0-9][A-Za-z0-9._-]{0,127}$
          examples:
          - pets
          title: Episode Id
      - name: support_id
        in: path
        required: true
        schema:
          type: string
          pattern: ^[A-Za-z0-9][A-Za-z0-9._-]{0,127}$
          title: Support Id
      - name: If-Match
        in: header
        required: false
        schema:
          type: string
        description: A `version`. At any other, nothing is changed.
      - name: Idempotency-Key
        in: header
        required: false
        schema:
          type: string
          minLength: 1
          maxLength: 255
        description: Any text that is new for each write. A repeat gets the first answer.
      responses:
        '204':
          description: Successful Response
          headers:
            ETag:
              description: The version that the write has led to.
              schema:
                type: string
            Kenshot-Change:
              description: The id by which the write can be undone, if it altered anything.
              schema:
                type: string
        '401':
          description: The API key is missing or wrong.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '403':
          description: The key, the Host or the Origin may not do this.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '422':
          description: A parameter or a picture is not valid.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '431':
          description: The address and the headers take more than 32 KiB.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '500':
          description: The stored episode is damaged, or Kenshot has a fault.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '503':
          description: The store is down, the queue is full, or the text half is being fetched. Try again
            after `Retry-After` seconds.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '404':
          description: There is no such episode, or it has no such thing.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '507':
          description: The store or the disk is full. Nothing was changed.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '412':
          description: The episode is not at the version that `If-Match` names.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
  /v1/episodes/{episode_id}/removals:
    post:
      tags:
      - supports
      summary: Remove Pictures
      description: 'Remove many pictures in one change: all of them, or none if any is missing.'
      operationId: remove_pictures
      security:
      - apiKey: []
      parameters:
      - name: episode_id
        in: path
        required: true
        schema:
          type: string
          pattern: ^[A-Za-z0-9][A-Za-z0-9._-]{0,127}$
          examples:
          - pets
          title: Episode Id
      - name: If-Match
        in: header
        required: false
        schema:
          type: string
        description: A `version`. At any other, nothing is changed.
      - name: Idempotency-Key
        in: header
        required: false
        schema:
          type: string
          minLength: 1
          maxLength: 255
        description: Any text that is new for each write. A repeat gets the first answer.
      responses:
        '200':
          description: Successful Response
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Written'
          headers:
            ETag:
              description: The version that the write has led to.
              schema:
                type: string
            Kenshot-Change:
              description: The id by which the write can be undone, if it altered anything.
              schema:
                type: string
        '401':
          description: The API key is missing or wrong.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '403':
          description: The key, the Host or the Origin may not do this.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '422':
          description: A parameter or a picture is not valid.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '431':
          description: The address and the headers take more than 32 KiB.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '500':
          description: The stored episode is damaged, or Kenshot has a fault.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '503':
          description: The store is down, the queue is full, or the text half is being fetched. Try again
            after `Retry-After` seconds.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '404':
          description: There is no such episode, or it has no such thing.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '507':
          description: The store or the disk is full. Nothing was changed.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '408':
          description: The upload took too long.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '413':
          description: The request is past a limit, which `detail` names.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '415':
          description: The body is compressed.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '412':
          description: The episode is not at the version that `If-Match` names.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
      requestBody:
        required: true
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/Removals'
            example: {}
  /v1/episodes/{episode_id}/supports/{support_id}/image:
    get:
      tags:
      - supports
      summary: Get Support Image
      description: 'Download what is stored of a support: small, upright, cropped and without metadata.'
      operationId: get_support_image
      security:
      - apiKey: []
      parameters:
      - name: episode_id
        in: path
        required: true
        schema:
          type: string
          pattern: ^[A-Za-z0-9][A-Za-z0-9._-]{0,127}$
          examples:
          - pets
          title: Episode Id
      - name: support_id
        in: path
        required: true
        schema:
          type: string
          pattern: ^[A-Za-z0-9][A-Za-z0-9._-]{0,127}$
          title: Support Id
      responses:
        '200':
          description: The stored copy.
          content:
            image/jpeg:
              schema:
                type: string
                format: binary
            image/png:
              schema:
                type: string
                format: binary
            application/octet-stream:
              schema:
                type: string
                format: binary
        '401':
          description: The API key is missing or wrong.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '403':
          description: The key, the Host or the Origin may not do this.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '422':
          description: A parameter or a picture is not valid.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '431':
          description: The address and the headers take more than 32 KiB.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '500':
          description: The stored episode is damaged, or Kenshot has a fault.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '503':
          description: The store is down, the queue is full, or the text half is being fetched. Try again
            after `Retry-After` seconds.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '404':
          description: There is no such episode, or it has no such thing.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
  /v1/episodes/{episode_id}/labels:
    get:
      tags:
      - supports
      summary: List Labels
      description: List an episode's labels.
      operationId: list_labels
      security:
      - apiKey: []
      parameters:
      - name: episode_id
        in: path
        required: true
        schema:
          type: string
          pattern: ^[A-Za-z0-9][A-Za-z0-9._-]{0,127}$
          examples:
          - pets
          title: Episode Id
      - name: limit
        in: query
        required: false
        schema:
          type: integer
          maximum: 1000
          minimum: 1
          description: The most items to give.
          default: 100
          title: Limit
        description: The most items to give.
      - name: cursor
        in: query
        required: false
        schema:
          type: string
          maxLength: 200
          description: The last page's `next_cursor`.
          default: ''
          title: Cursor
        description: The last page's `next_cursor`.
      responses:
        '200':
          description: Successful Response
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/LabelPage'
        '401':
          description: The API key is missing or wrong.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '403':
          description: The key, the Host or the Origin may not do this.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '422':
          description: A parameter or a picture is not valid.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '431':
          description: The address and the headers take more than 32 KiB.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '500':
          description: The stored episode is damaged, or Kenshot has a fault.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '503':
          description: The store is down, the queue is full, or the text half is being fetched. Try again
            after `Retry-After` seconds.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '404':
          description: There is no such episode, or it has no such thing.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
    post:
      tags:
      - supports
      summary: Write Labels
      description: 'Make or update labels: all of them, or none if any is bad. Repeating this is harmless.'
      operationId: write_labels
      security:
      - apiKey: []
      parameters:
      - name: episode_id
        in: path
        required: true
        schema:
          type: string
          pattern: ^[A-Za-z0-9][A-Za-z0-9._-]{0,127}$
          examples:
          - pets
          title: Episode Id
      - name: If-Match
        in: header
        required: false
        schema:
          type: string
        description: A `version`. At any other, nothing is changed.
      - name: Idempotency-Key
        in: header
        required: false
        schema:
          type: string
          minLength: 1
          maxLength: 255
        description: Any text that is new for each write. A repeat gets the first answer.
      responses:
        '200':
          description: Successful Response
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/WrittenLabels'
          headers:
            ETag:
              description: The version that the write has led to.
              schema:
                type: string
            Kenshot-Change:
              description: The id by which the write can be undone, if it altered anything.
              schema:
                type: string
        '401':
          description: The API key is missing or wrong.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '403':
          description: The key, the Host or the Origin may not do this.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '422':
          description: A parameter or a picture is not valid.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '431':
          description: The address and the headers take more than 32 KiB.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '500':
          description: The stored episode is damaged, or Kenshot has a fault.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '503':
          description: The store is down, the queue is full, or the text half is being fetched. Try again
            after `Retry-After` seconds.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '404':
          description: There is no such episode, or it has no such thing.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '409':
          description: The id is taken, or the change conflicts with what is stored.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '507':
          description: The store or the disk is full. Nothing was changed.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '408':
          description: The upload took too long.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '413':
          description: The request is past a limit, which `detail` names.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '415':
          description: The body is compressed.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '412':
          description: The episode is not at the version that `If-Match` names.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
      requestBody:
        required: true
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/NewLabels'
            example:
              labels:
              - label: cat
                metadata:
                  sku: A-1042
    patch:
      tags:
      - supports
      summary: Rename Label
      description: Rename a label, or merge it into one that the episode has already.
      operationId: rename_label
      security:
      - apiKey: []
      parameters:
      - name: episode_id
        in: path
        required: true
        schema:
          type: string
          pattern: ^[A-Za-z0-9][A-Za-z0-9._-]{0,127}$
          examples:
          - pets
          title: Episode Id
      - name: label
        in: query
        required: true
        schema:
          type: string
          description: One of the episode's labels.
          examples:
          - cat
          title: Label
        description: One of the episode's labels.
      - name: If-Match
        in: header
        required: false
        schema:
          type: string
        description: A `version`. At any other, nothing is changed.
      - name: Idempotency-Key
        in: header
        required: false
        schema:
          type: string
          minLength: 1
          maxLength: 255
        description: Any text that is new for each write. A repeat gets the first answer.
      responses:
        '200':
          description: Successful Response
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/WrittenEpisode'
          headers:
            ETag:
              description: The version that the write has led to.
              schema:
                type: string
            Kenshot-Change:
              description: The id by which the write can be undone, if it altered anything.
              schema:
                type: string
        '401':
          description: The API key is missing or wrong.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '403':
          description: The key, the Host or the Origin may not do this.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '422':
          description: A parameter or a picture is not valid.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '431':
          description: The address and the headers take more than 32 KiB.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '500':
          description: The stored episode is damaged, or Kenshot has a fault.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '503':
          description: The store is down, the queue is full, or the text half is being fetched. Try again
            after `Retry-After` seconds.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '404':
          description: There is no such episode, or it has no such thing.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '507':
          description: The store or the disk is full. Nothing was changed.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '408':
          description: The upload took too long.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '413':
          description: The request is past a limit, which `detail` names.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '415':
          description: The body is compressed.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '412':
          description: The episode is not at the version that `If-Match` names.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
      requestBody:
        required: true
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/NewLabel'
            example:
              label: cat
    delete:
      tags:
      - supports
      summary: Remove Label
      description: Remove a label, with its supports and what was written of it. Validation pictures stay.
      operationId: remove_label
      security:
      - apiKey: []
      parameters:
      - name: episode_id
        in: path
        required: true
        schema:
          type: string
          pattern: ^[A-Za-z0-9][A-Za-z0-9._-]{0,127}$
          examples:
          - pets
          title: Episode Id
      - name: label
        in: query
        required: true
        schema:
          type: string
          description: One of the episode's labels.
          examples:
          - cat
          title: Label
        description: One of the episode's labels.
      - name: If-Match
        in: header
        required: false
        schema:
          type: string
        description: A `version`. At any other, nothing is changed.
      - name: Idempotency-Key
        in: header
        required: false
        schema:
          type: string
          minLength: 1
          maxLength: 255
        description: Any text that is new for each write. A repeat gets the first answer.
      responses:
        '204':
          description: Successful Response
          headers:
            ETag:
              description: The version that the write has led to.
              schema:
                type: string
            Kenshot-Change:
              description: The id by which the write can be undone, if it altered anything.
              schema:
                type: string
        '401':
          description: The API key is missing or wrong.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '403':
          description: The key, the Host or the Origin may not do this.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '422':
          description: A parameter or a picture is not valid.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '431':
          description: The address and the headers take more than 32 KiB.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '500':
          description: The stored episode is damaged, or Kenshot has a fault.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '503':
          description: The store is down, the queue is full, or the text half is being fetched. Try again
            after `Retry-After` seconds.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '404':
          description: There is no such episode, or it has no such thing.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '507':
          description: The store or the disk is full. Nothing was changed.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '412':
          description: The episode is not at the version that `If-Match` names.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
  /v1/episodes/{episode_id}/samples:
    post:
      tags:
      - samples
      summary: Add Samples
      description: 'Add unlabelled pictures: all of them, or none if any is bad. Repeating this is harmless.'
      operationId: add_samples
      security:
      - apiKey: []
      parameters:
      - name: episode_id
        in: path
        required: true
        schema:
          type: string
          pattern: ^[A-Za-z0-9][A-Za-z0-9._-]{0,127}$
          examples:
          - pets
          title: Episode Id
      - name: If-Match
        in: header
        required: false
        schema:
          type: string
        description: A `version`. At any other, nothing is changed.
      - name: Idempotency-Key
        in: header
        required: false
        schema:
          type: string
          minLength: 1
          maxLength: 255
        description: Any text that is new for each write. A repeat gets the first answer.
      - name: zip_encoding
        in: query
        description: The code page of a zip's names, where the zip does not declare them as Unicode.
        schema:
          maxLength: 40
          type: string
          examples:
          - cp850
      - name: crop
        in: query
        description: In place of the episode's.
        schema:
          examples:
          - 0.25,0.25,0.5,0.5
          type: string
      - name: from_history
        in: query
        description: Adds every query of the episode's history, in place of pictures sent. By default
          false.
        schema:
          type: boolean
      responses:
        '201':
          description: Successful Response
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/AddedSamples'
          headers:
            ETag:
              description: The version that the write has led to.
              schema:
                type: string
            Kenshot-Change:
              description: The id by which the write can be undone, if it altered anything.
              schema:
                type: string
        '401':
          description: The API key is missing or wrong.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '403':
          description: The key, the Host or the Origin may not do this.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '422':
          description: A parameter or a picture is not valid.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '431':
          description: The address and the headers take more than 32 KiB.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '500':
          description: The stored episode is damaged, or Kenshot has a fault.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '503':
          description: The store is down, the queue is full, or the text half is being fetched. Try again
            after `Retry-After` seconds.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '404':
          description: There is no such episode, or it has no such thing.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '409':
          description: The id is taken, or the change conflicts with what is stored.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '507':
          description: The store or the disk is full. Nothing was changed.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '408':
          description: The upload took too long.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '413':
          description: The request is past a limit, which `detail` names.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '415':
          description: The body is compressed.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '412':
          description: The episode is not at the version that `If-Match` names.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
      requestBody:
        required: true
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/NewSamples'
            example:
              images:
              - image: data:image/jpeg;base64,/9j/4AAQSkZJRg…
          multipart/form-data:
            schema:
              $ref: '#/components/schemas/NewSamplesForm'
            encoding: {}
          application/octet-stream:
            schema:
              type: string
              format: binary
    get:
      tags:
      - samples
      summary: List Samples
      description: List an episode's samples, each with its present answer.
      operationId: list_samples
      security:
      - apiKey: []
      parameters:
      - name: episode_id
        in: path
        required: true
        schema:
          type: string
          pattern: ^[A-Za-z0-9][A-Za-z0-9._-]{0,127}$
          examples:
          - pets
          title: Episode Id
      - name: order
        in: query
        required: false
        schema:
          enum:
          - newest
          - oldest
          - useful
          - likeliest
          type: string
          description: '`useful` starts with those whose label would help most, and `likeliest` with those
            that are surest to have their label.'
          default: newest
          title: Order
        description: '`useful` starts with those whose label would help most, and `likeliest` with those
          that are surest to have their label.'
      - name: label
        in: query
        required: false
        schema:
          anyOf:
          - type: string
          - type: 'null'
          description: Only those that get this label.
          title: Label
        description: Only those that get this label.
      - name: limit
        in: query
        required: false
        schema:
          type: integer
          maximum: 1000
          minimum: 1
          description: The most items to give.
          default: 100
          title: Limit
        description: The most items to give.
      - name: cursor
        in: query
        required: false
        schema:
          type: string
          maxLength: 200
          description: The last page's `next_cursor`.
          default: ''
          title: Cursor
        description: The last page's `next_cursor`.
      responses:
        '200':
          description: Successful Response
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/SamplePage'
        '401':
          description: The API key is missing or wrong.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '403':
          description: The key, the Host or the Origin may not do this.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '422':
          description: A parameter or a picture is not valid.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '431':
          description: The address and the headers take more than 32 KiB.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '500':
          description: The stored episode is damaged, or Kenshot has a fault.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '503':
          description: The store is down, the queue is full, or the text half is being fetched. Try again
            after `Retry-After` seconds.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '404':
          description: There is no such episode, or it has no such thing.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
    patch:
      tags:
      - samples
      summary: Label Samples
      description: 'Give many samples one label: all of them, or none if any is missing.'
      operationId: label_samples
      security:
      - apiKey: []
      parameters:
      - name: episode_id
        in: path
        required: true
        schema:
          type: string
          pattern: ^[A-Za-z0-9][A-Za-z0-9._-]{0,127}$
          examples:
          - pets
          title: Episode Id
      - name: If-Match
        in: header
        required: false
        schema:
          type: string
        description: A `version`. At any other, nothing is changed.
      - name: Idempotency-Key
        in: header
        required: false
        schema:
          type: string
          minLength: 1
          maxLength: 255
        description: Any text that is new for each write. A repeat gets the first answer.
      responses:
        '200':
          description: Successful Response
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/WrittenSupports'
          headers:
            ETag:
              description: The version that the write has led to.
              schema:
                type: string
            Kenshot-Change:
              description: The id by which the write can be undone, if it altered anything.
              schema:
                type: string
        '401':
          description: The API key is missing or wrong.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '403':
          description: The key, the Host or the Origin may not do this.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '422':
          description: A parameter or a picture is not valid.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '431':
          description: The address and the headers take more than 32 KiB.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '500':
          description: The stored episode is damaged, or Kenshot has a fault.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '503':
          description: The store is down, the queue is full, or the text half is being fetched. Try again
            after `Retry-After` seconds.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '404':
          description: There is no such episode, or it has no such thing.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '507':
          description: The store or the disk is full. Nothing was changed.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '408':
          description: The upload took too long.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '413':
          description: The request is past a limit, which `detail` names.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '415':
          description: The body is compressed.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '412':
          description: The episode is not at the version that `If-Match` names.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
      requestBody:
        required: true
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/LabelForMany'
            example:
              label: cat
              ids:
              - 5d41402abc4b2a76b971
  /v1/episodes/{episode_id}/samples/{sample_id}:
    patch:
      tags:
      - samples
      summary: Label Sample
      description: Give a sample a label, which makes it a support.
      operationId: label_sample
      security:
      - apiKey: []
      parameters:
      - name: episode_id
        in: path
        required: true
        schema:
          type: string
          pattern: ^[A-Za-z0-9][A-Za-z0-9._-]{0,127}$
          examples:
          - pets
          title: Episode Id
      - name: sample_id
        in: path
        required: true
        schema:
          type: string
          pattern: ^[A-Za-z0-9][A-Za-z0-9._-]{0,127}$
          title: Sample Id
      - name: If-Match
        in: header
        required: false
        schema:
          type: string
        description: A `version`. At any other, nothing is changed.
      - name: Idempotency-Key
        in: header
        required: false
        schema:
          type: string
          minLength: 1
          maxLength: 255
        description: Any text that is new for each write. A repeat gets the first answer.
      responses:
        '200':
          description: Successful Response
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/WrittenSupport'
          headers:
            ETag:
              description: The version that the write has led to.
              schema:
                type: string
            Kenshot-Change:
              description: The id by which the write can be undone, if it altered anything.
              schema:
                type: string
        '401':
          description: The API key is missing or wrong.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '403':
          description: The key, the Host or the Origin may not do this.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '422':
          description: A parameter or a picture is not valid.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '431':
          description: The address and the headers take more than 32 KiB.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '500':
          description: The stored episode is damaged, or Kenshot has a fault.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '503':
          description: The store is down, the queue is full, or the text half is being fetched. Try again
            after `Retry-After` seconds.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '404':
          description: There is no such episode, or it has no such thing.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '507':
          description: The store or the disk is full. Nothing was changed.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '408':
          description: The upload took too long.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '413':
          description: The request is past a limit, which `detail` names.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '415':
          description: The body is compressed.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '412':
          description: The episode is not at the version that `If-Match` names.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
      requestBody:
        required: true
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/NewLabel'
            example:
              label: cat
    delete:
      tags:
      - samples
      summary: Remove Sample
      description: Remove a sample.
      operationId: remove_sample
      security:
      - apiKey: []
      parameters:
      - name: episode_id
        in: path
        required: true
        schema:
          type: string
          pattern: ^[A-Za-z0-9][A-Za-z0-9._-]{0,127}$
          examples:
          - pets
          title: Episode Id
      - name: sample_id
        in: path
        required: true
        schema:
          type: string
          pattern: ^[A-Za-z0-9][A-Za-z0-9._-]{0,127}$
          title: Sample Id
      - name: If-Match
        in: header
        required: false
        schema:
          type: string
        description: A `version`. At any other, nothing is changed.
      - name: Idempotency-Key
        in: header
        required: false
        schema:
          type: string
          minLength: 1
          maxLength: 255
        description: Any text that is new for each write. A repeat gets the first answer.
      responses:
        '204':
          description: Successful Response
          headers:
            ETag:
              description: The version that the write has led to.
              schema:
                type: string
            Kenshot-Change:
              description: The id by which the write can be undone, if it altered anything.
              schema:
                type: string
        '401':
          description: The API key is missing or wrong.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '403':
          description: The key, the Host or the Origin may not do this.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '422':
          description: A parameter or a picture is not valid.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '431':
          description: The address and the headers take more than 32 KiB.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '500':
          description: The stored episode is damaged, or Kenshot has a fault.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '503':
          description: The store is down, the queue is full, or the text half is being fetched. Try again
            after `Retry-After` seconds.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '404':
          description: There is no such episode, or it has no such thing.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '507':
          description: The store or the disk is full. Nothing was changed.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '412':
          description: The episode is not at the version that `If-Match` names.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
  /v1/episodes/{episode_id}/samples/{sample_id}/image:
    get:
      tags:
      - samples
      summary: Get Sample Image
      description: Download what is stored of a sample.
      operationId: get_sample_image
      security:
      - apiKey: []
      parameters:
      - name: episode_id
        in: path
        required: true
        schema:
          type: string
          pattern: ^[A-Za-z0-9][A-Za-z0-9._-]{0,127}$
          examples:
          - pets
          title: Episode Id
      - name: sample_id
        in: path
        required: true
        schema:
          type: string
          pattern: ^[A-Za-z0-9][A-Za-z0-9._-]{0,127}$
          title: Sample Id
      responses:
        '200':
          description: The stored copy.
          content:
            image/jpeg:
              schema:
                type: string
                format: binary
            image/png:
              schema:
                type: string
                format: binary
            application/octet-stream:
              schema:
                type: string
                format: binary
        '401':
          description: The API key is missing or wrong.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '403':
          description: The key, the Host or the Origin may not do this.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '422':
          description: A parameter or a picture is not valid.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '431':
          description: The address and the headers take more than 32 KiB.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '500':
          description: The stored episode is damaged, or Kenshot has a fault.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '503':
          description: The store is down, the queue is full, or the text half is being fetched. Try again
            after `Retry-After` seconds.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '404':
          description: There is no such episode, or it has no such thing.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
  /v1/episodes/{episode_id}/history:
    get:
      tags:
      - samples
      summary: List History
      description: List the last `keep_queries` queries, each with the answer that it got.
      operationId: list_history
      security:
      - apiKey: []
      parameters:
      - name: episode_id
        in: path
        required: true
        schema:
          type: string
          pattern: ^[A-Za-z0-9][A-Za-z0-9._-]{0,127}$
          examples:
          - pets
          title: Episode Id
      - name: order
        in: query
        required: false
        schema:
          enum:
          - newest
          - oldest
          - doubtful
          type: string
          description: '`doubtful` starts with those nearest to their threshold.'
          default: newest
          title: Order
        description: '`doubtful` starts with those nearest to their threshold.'
      - name: label
        in: query
        required: false
        schema:
          anyOf:
          - type: string
          - type: 'null'
          description: Only those that got this label.
          title: Label
        description: Only those that got this label.
      - name: since
        in: query
        required: false
        schema:
          anyOf:
          - type: string
            format: date-time
          - type: 'null'
          description: From then on. UTC unless given.
          title: Since
        description: From then on. UTC unless given.
      - name: until
        in: query
        required: false
        schema:
          anyOf:
          - type: string
            format: date-time
          - type: 'null'
          description: Before then. UTC unless given.
          title: Until
        description: Before then. UTC unless given.
      - name: limit
        in: query
        required: false
        schema:
          type: integer
          maximum: 1000
          minimum: 1
          description: The most items to give.
          default: 100
          title: Limit
        description: The most items to give.
      - name: cursor
        in: query
        required: false
        schema:
          type: string
          maxLength: 200
          description: The last page's `next_cursor`.
          default: ''
          title: Cursor
        description: The last page's `next_cursor`.
      responses:
        '200':
          description: Successful Response
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/HistoryPage'
        '401':
          description: The API key is missing or wrong.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '403':
          description: The key, the Host or the Origin may not do this.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '422':
          description: A parameter or a picture is not valid.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '431':
          description: The address and the headers take more than 32 KiB.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '500':
          description: The stored episode is damaged, or Kenshot has a fault.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '503':
          description: The store is down, the queue is full, or the text half is being fetched. Try again
            after `Retry-After` seconds.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '404':
          description: There is no such episode, or it has no such thing.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
  /v1/episodes/{episode_id}/history/{query_id}:
    patch:
      tags:
      - samples
      summary: Label Query
      description: Give a past query a label, which makes it a support and takes it out of the history.
      operationId: label_query
      security:
      - apiKey: []
      parameters:
      - name: episode_id
        in: path
        required: true
        schema:
          type: string
          pattern: ^[A-Za-z0-9][A-Za-z0-9._-]{0,127}$
          examples:
          - pets
          title: Episode Id
      - name: query_id
        in: path
        required: true
        schema:
          type: string
          pattern: ^[A-Za-z0-9][A-Za-z0-9._-]{0,127}$
          title: Query Id
      - name: If-Match
        in: header
        required: false
        schema:
          type: string
        description: A `version`. At any other, nothing is changed.
      - name: Idempotency-Key
        in: header
        required: false
        schema:
          type: string
          minLength: 1
          maxLength: 255
        description: Any text that is new for each write. A repeat gets the first answer.
      responses:
        '200':
          description: Successful Response
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/WrittenSupport'
          headers:
            ETag:
              description: The version that the write has led to.
              schema:
                type: string
            Kenshot-Change:
              description: The id by which the write can be undone, if it altered anything.
              schema:
                type: string
        '401':
          description: The API key is missing or wrong.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '403':
          description: The key, the Host or the Origin may not do this.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '422':
          description: A parameter or a picture is not valid.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '431':
          description: The address and the headers take more than 32 KiB.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '500':
          description: The stored episode is damaged, or Kenshot has a fault.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '503':
          description: The store is down, the queue is full, or the text half is being fetched. Try again
            after `Retry-After` seconds.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '404':
          description: There is no such episode, or it has no such thing.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '409':
          description: The id is taken, or the change conflicts with what is stored.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '507':
          description: The store or the disk is full. Nothing was changed.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '408':
          description: The upload took too long.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '413':
          description: The request is past a limit, which `detail` names.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '415':
          description: The body is compressed.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '412':
          description: The episode is not at the version that `If-Match` names.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
      requestBody:
        required: true
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/NewLabel'
            example:
              label: cat
    delete:
      tags:
      - samples
      summary: Remove Query
      description: Remove a query from the history.
      operationId: remove_query
      security:
      - apiKey: []
      parameters:
      - name: episode_id
        in: path
        required: true
        schema:
          type: string
          pattern: ^[A-Za-z0-9][A-Za-z0-9._-]{0,127}$
          examples:
          - pets
          title: Episode Id
      - name: query_id
        in: path
        required: true
        schema:
          type: string
          pattern: ^[A-Za-z0-9][A-Za-z0-9._-]{0,127}$
          title: Query Id
      - name: If-Match
        in: header
        required: false
        schema:
          type: string
        description: A `version`. At any other, nothing is changed.
      - name: Idempotency-Key
        in: header
        required: false
        schema:
          type: string
          minLength: 1
          maxLength: 255
        description: Any text that is new for each write. A repeat gets the first answer.
      responses:
        '204':
          description: Successful Response
          headers:
            ETag:
              description: The version that the write has led to.
              schema:
                type: string
            Kenshot-Change:
              description: The id by which the write can be undone, if it altered anything.
              schema:
                type: string
        '401':
          description: The API key is missing or wrong.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '403':
          description: The key, the Host or the Origin may not do this.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '422':
          description: A parameter or a picture is not valid.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '431':
          description: The address and the headers take more than 32 KiB.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '500':
          description: The stored episode is damaged, or Kenshot has a fault.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '503':
          description: The store is down, the queue is full, or the text half is being fetched. Try again
            after `Retry-After` seconds.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '404':
          description: There is no such episode, or it has no such thing.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '507':
          description: The store or the disk is full. Nothing was changed.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '412':
          description: The episode is not at the version that `If-Match` names.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
  /v1/episodes/{episode_id}/history/{query_id}/image:
    get:
      tags:
      - samples
      summary: Get Query Image
      description: Download what is kept of a past query.
      operationId: get_query_image
      security:
      - apiKey: []
      parameters:
      - name: episode_id
        in: path
        required: true
        schema:
          type: string
          pattern: ^[A-Za-z0-9][A-Za-z0-9._-]{0,127}$
          examples:
          - pets
          title: Episode Id
      - name: query_id
        in: path
        required: true
        schema:
          type: string
          pattern: ^[A-Za-z0-9][A-Za-z0-9._-]{0,127}$
          title: Query Id
      responses:
        '200':
          description: The stored copy.
          content:
            image/jpeg:
              schema:
                type: string
                format: binary
            image/png:
              schema:
                type: string
                format: binary
            application/octet-stream:
              schema:
                type: string
                format: binary
        '401':
          description: The API key is missing or wrong.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '403':
          description: The key, the Host or the Origin may not do this.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '422':
          description: A parameter or a picture is not valid.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '431':
          description: The address and the headers take more than 32 KiB.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '500':
          description: The stored episode is damaged, or Kenshot has a fault.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '503':
          description: The store is down, the queue is full, or the text half is being fetched. Try again
            after `Retry-After` seconds.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '404':
          description: There is no such episode, or it has no such thing.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
  /v1/episodes/{episode_id}/validation:
    post:
      tags:
      - tuning
      summary: Add Validation
      description: Keep labelled pictures for the report and tuning to measure on. None is learned from.
      operationId: add_validation
      security:
      - apiKey: []
      parameters:
      - name: episode_id
        in: path
        required: true
        schema:
          type: string
          pattern: ^[A-Za-z0-9][A-Za-z0-9._-]{0,127}$
          examples:
          - pets
          title: Episode Id
      - name: If-Match
        in: header
        required: false
        schema:
          type: string
        description: A `version`. At any other, nothing is changed.
      - name: Idempotency-Key
        in: header
        required: false
        schema:
          type: string
          minLength: 1
          maxLength: 255
        description: Any text that is new for each write. A repeat gets the first answer.
      - name: zip_encoding
        in: query
        description: The code page of a zip's names, where the zip does not declare them as Unicode.
        schema:
          maxLength: 40
          type: string
          examples:
          - cp850
      - name: label
        in: query
        description: For every picture sent.
        schema:
          examples:
          - cat
          type: string
      - name: label_from
        in: query
        description: 'Where in its path the label of a picture that has none stands: the `folder` that
          holds it,

          the `top_folder`, or the name of the `file`. A zip''s default is `folder`, unless ambiguous.'
        schema:
          enum:
          - folder
          - top_folder
          - file
          type: string
      - name: id
        in: query
        description: For a single picture. It replaces any of this id.
        schema:
          examples:
          - pets
          pattern: ^[A-Za-z0-9][A-Za-z0-9._-]{0,127}$
          type: string
      - name: crop
        in: query
        description: In place of the episode's.
        schema:
          examples:
          - 0.25,0.25,0.5,0.5
          type: string
      - name: relabel
        in: query
        description: 'Makes this a correction: the pictures leave any label that they are not sent under.
          By default false.'
        schema:
          type: boolean
      - name: sent_by
        in: query
        description: A name for your program, by which it can tell its own pictures in the list.
        schema:
          examples:
          - nightly-sync
          pattern: ^[A-Za-z0-9][A-Za-z0-9._-]{0,127}$
          type: string
      responses:
        '201':
          description: Successful Response
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/AddedValidation'
          headers:
            ETag:
              description: The version that the write has led to.
              schema:
                type: string
            Kenshot-Change:
              description: The id by which the write can be undone, if it altered anything.
              schema:
                type: string
        '401':
          description: The API key is missing or wrong.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '403':
          description: The key, the Host or the Origin may not do this.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '422':
          description: A parameter or a picture is not valid.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '431':
          description: The address and the headers take more than 32 KiB.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '500':
          description: The stored episode is damaged, or Kenshot has a fault.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '503':
          description: The store is down, the queue is full, or the text half is being fetched. Try again
            after `Retry-After` seconds.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '404':
          description: There is no such episode, or it has no such thing.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '409':
          description: The id is taken, or the change conflicts with what is stored.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '507':
          description: The store or the disk is full. Nothing was changed.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '408':
          description: The upload took too long.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '413':
          description: The request is past a limit, which `detail` names.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '415':
          description: The body is compressed.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '412':
          description: The episode is not at the version that `If-Match` names.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
      requestBody:
        required: true
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/NewValidation'
            example:
              images:
              - image: data:image/jpeg;base64,/9j/4AAQSkZJRg…
                label: cat
          multipart/form-data:
            schema:
              $ref: '#/components/schemas/NewValidationForm'
            encoding:
              labels:
                style: form
                explode: true
          application/octet-stream:
            schema:
              type: string
              format: binary
    get:
      tags:
      - tuning
      summary: List Validation
      description: List an episode's validation pictures.
      operationId: list_validation
      security:
      - apiKey: []
      parameters:
      - name: episode_id
        in: path
        required: true
        schema:
          type: string
          pattern: ^[A-Za-z0-9][A-Za-z0-9._-]{0,127}$
          examples:
          - pets
          title: Episode Id
      - name: label
        in: query
        required: false
        schema:
          anyOf:
          - type: string
          - type: 'null'
          description: Only those with this label.
          title: Label
        description: Only those with this label.
      - name: limit
        in: query
        required: false
        schema:
          type: integer
          maximum: 1000
          minimum: 1
          description: The most items to give.
          default: 100
          title: Limit
        description: The most items to give.
      - name: cursor
        in: query
        required: false
        schema:
          type: string
          maxLength: 200
          description: The last page's `next_cursor`.
          default: ''
          title: Cursor
        description: The last page's `next_cursor`.
      responses:
        '200':
          description: Successful Response
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/ValidationPage'
        '401':
          description: The API key is missing or wrong.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '403':
          description: The key, the Host or the Origin may not do this.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '422':
          description: A parameter or a picture is not valid.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '431':
          description: The address and the headers take more than 32 KiB.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '500':
          description: The stored episode is damaged, or Kenshot has a fault.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '503':
          description: The store is down, the queue is full, or the text half is being fetched. Try again
            after `Retry-After` seconds.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '404':
          description: There is no such episode, or it has no such thing.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
  /v1/episodes/{episode_id}/validation/{picture_id}:
    delete:
      tags:
      - tuning
      summary: Remove Validation
      description: Remove a validation picture.
      operationId: remove_validation
      security:
      - apiKey: []
      parameters:
      - name: episode_id
        in: path
        required: true
        schema:
          type: string
          pattern: ^[A-Za-z0-9][A-Za-z0-9._-]{0,127}$
          examples:
          - pets
          title: Episode Id
      - name: picture_id
        in: path
        required: true
        schema:
          type: string
          pattern: ^[A-Za-z0-9][A-Za-z0-9._-]{0,127}$
          title: Picture Id
      - name: If-Match
        in: header
        required: false
        schema:
          type: string
        description: A `version`. At any other, nothing is changed.
      - name: Idempotency-Key
        in: header
        required: false
        schema:
          type: string
          minLength: 1
          maxLength: 255
        description: Any text that is new for each write. A repeat gets the first answer.
      responses:
        '204':
          description: Successful Response
          headers:
            ETag:
              description: The version that the write has led to.
              schema:
                type: string
            Kenshot-Change:
              description: The id by which the write can be undone, if it altered anything.
              schema:
                type: string
        '401':
          description: The API key is missing or wrong.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '403':
          description: The key, the Host or the Origin may not do this.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '422':
          description: A parameter or a picture is not valid.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '431':
          description: The address and the headers take more than 32 KiB.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '500':
          description: The stored episode is damaged, or Kenshot has a fault.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '503':
          description: The store is down, the queue is full, or the text half is being fetched. Try again
            after `Retry-After` seconds.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '404':
          description: There is no such episode, or it has no such thing.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '507':
          description: The store or the disk is full. Nothing was changed.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '412':
          description: The episode is not at the version that `If-Match` names.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
  /v1/episodes/{episode_id}/validation/{picture_id}/image:
    get:
      tags:
      - tuning
      summary: Get Validation Image
      description: Download what is stored of a validation picture.
      operationId: get_validation_image
      security:
      - apiKey: []
      parameters:
      - name: episode_id
        in: path
        required: true
        schema:
          type: string
          pattern: ^[A-Za-z0-9][A-Za-z0-9._-]{0,127}$
          examples:
          - pets
          title: Episode Id
      - name: picture_id
        in: path
        required: true
        schema:
          type: string
          pattern: ^[A-Za-z0-9][A-Za-z0-9._-]{0,127}$
          title: Picture Id
      responses:
        '200':
          description: The stored copy.
          content:
            image/jpeg:
              schema:
                type: string
                format: binary
            image/png:
              schema:
                type: string
                format: binary
            application/octet-stream:
              schema:
                type: string
                format: binary
        '401':
          description: The API key is missing or wrong.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '403':
          description: The key, the Host or the Origin may not do this.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '422':
          description: A parameter or a picture is not valid.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '431':
          description: The address and the headers take more than 32 KiB.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '500':
          description: The stored episode is damaged, or Kenshot has a fault.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '503':
          description: The store is down, the queue is full, or the text half is being fetched. Try again
            after `Retry-After` seconds.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '404':
          description: There is no such episode, or it has no such thing.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
  /v1/episodes/{episode_id}/report:
    get:
      tags:
      - tuning
      summary: Get Report
      description: Say how well the episode works, by its validation pictures if it has any.
      operationId: get_report
      security:
      - apiKey: []
      parameters:
      - name: episode_id
        in: path
        required: true
        schema:
          type: string
          pattern: ^[A-Za-z0-9][A-Za-z0-9._-]{0,127}$
          examples:
          - pets
          title: Episode Id
      - name: threshold
        in: query
        required: false
        schema:
          anyOf:
          - type: number
            maximum: 1
            minimum: 0
            description: 'η: a query is `unknown` when its `unknown_score` is above this. Lower is stricter,
              and 1 never rejects.'
            examples:
            - 0.5
          - type: 'null'
          description: In place of the episode's.
          title: Threshold
        description: In place of the episode's.
      - name: scorer
        in: query
        required: false
        schema:
          anyOf:
          - type: string
            description: One of the scorers that `/v1/models` lists.
            examples:
            - snatcher
          - type: 'null'
          description: In place of the episode's.
          title: Scorer
        description: In place of the episode's.
      responses:
        '200':
          description: Successful Response
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Report'
        '401':
          description: The API key is missing or wrong.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '403':
          description: The key, the Host or the Origin may not do this.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '422':
          description: A parameter or a picture is not valid.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '431':
          description: The address and the headers take more than 32 KiB.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '500':
          description: The stored episode is damaged, or Kenshot has a fault.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '503':
          description: The store is down, the queue is full, or the text half is being fetched. Try again
            after `Retry-After` seconds.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '404':
          description: There is no such episode, or it has no such thing.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
  /v1/episodes/{episode_id}/tuning:
    post:
      tags:
      - tuning
      summary: Tune
      description: Choose the threshold for an outcome, from the supports or from validation pictures.
      operationId: tune
      security:
      - apiKey: []
      parameters:
      - name: episode_id
        in: path
        required: true
        schema:
          type: string
          pattern: ^[A-Za-z0-9][A-Za-z0-9._-]{0,127}$
          examples:
          - pets
          title: Episode Id
      - name: If-Match
        in: header
        required: false
        schema:
          type: string
        description: A `version`. At any other, nothing is changed.
      - name: Idempotency-Key
        in: header
        required: false
        schema:
          type: string
          minLength: 1
          maxLength: 255
        description: Any text that is new for each write. A repeat gets the first answer.
      - name: zip_encoding
        in: query
        description: The code page of a zip's names, where the zip does not declare them as Unicode.
        schema:
          maxLength: 40
          type: string
          examples:
          - cp850
      - name: label
        in: query
        description: For every picture sent.
        schema:
          examples:
          - cat
          type: string
      - name: label_from
        in: query
        description: 'Where in its path the label of a picture that has none stands: the `folder` that
          holds it,

          the `top_folder`, or the name of the `file`. A zip''s default is `folder`, unless ambiguous.'
        schema:
          enum:
          - folder
          - top_folder
          - file
          type: string
      - name: max_unknown_accepted
        in: query
        description: The share of strangers that may get a label. Give this or `min_known_kept`.
        schema:
          maximum: 1
          minimum: 0
          type: number
          examples:
          - 0.05
      - name: min_known_kept
        in: query
        description: The share of pictures of the labels that must get a label.
        schema:
          maximum: 1
          minimum: 0
          type: number
      - name: apply
        in: query
        description: Whether to save the threshold in the episode, with the scorer that it is for. By
          default false.
        schema:
          type: boolean
      - name: scorer
        in: query
        description: One of the scorers that `/v1/models` lists.
        schema:
          examples:
          - snatcher
          type: string
      - name: crop
        in: query
        description: 'A region: `x,y,width,height` in fractions of the upright picture.'
        schema:
          examples:
          - 0.25,0.25,0.5,0.5
          type: string
      responses:
        '200':
          description: Successful Response
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Tuning'
          headers:
            ETag:
              description: The version that the write has led to.
              schema:
                type: string
            Kenshot-Change:
              description: The id by which the write can be undone, if it altered anything.
              schema:
                type: string
        '401':
          description: The API key is missing or wrong.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '403':
          description: The key, the Host or the Origin may not do this.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '422':
          description: A parameter or a picture is not valid.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '431':
          description: The address and the headers take more than 32 KiB.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '500':
          description: The stored episode is damaged, or Kenshot has a fault.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '503':
          description: The store is down, the queue is full, or the text half is being fetched. Try again
            after `Retry-After` seconds.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '404':
          description: There is no such episode, or it has no such thing.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '409':
          description: The id is taken, or the change conflicts with what is stored.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '507':
          description: The store or the disk is full. Nothing was changed.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '408':
          description: The upload took too long.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '413':
          description: The request is past a limit, which `detail` names.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '415':
          description: The body is compressed.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '412':
          description: The episode is not at the version that `If-Match` names.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
      requestBody:
        required: true
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/TuningTarget'
            example:
              images:
              - image: data:image/jpeg;base64,/9j/4AAQSkZJRg…
                label: cat
          multipart/form-data:
            schema:
              $ref: '#/components/schemas/TuningTargetForm'
            encoding:
              labels:
                style: form
                explode: true
          application/octet-stream:
            schema:
              type: string
              format: binary
  /v1/episodes/{episode_id}/changes:
    get:
      tags:
      - episodes
      summary: List Changes
      description: List the writes of the last hour, the newest first.
      operationId: list_changes
      security:
      - apiKey: []
      parameters:
      - name: episode_id
        in: path
        required: true
        schema:
          type: string
          pattern: ^[A-Za-z0-9][A-Za-z0-9._-]{0,127}$
          examples:
          - pets
          title: Episode Id
      - name: limit
        in: query
        required: false
        schema:
          type: integer
          maximum: 1000
          minimum: 1
          description: The most items to give.
          default: 100
          title: Limit
        description: The most items to give.
      - name: cursor
        in: query
        required: false
        schema:
          type: string
          maxLength: 200
          description: The last page's `next_cursor`.
          default: ''
          title: Cursor
        description: The last page's `next_cursor`.
      responses:
        '200':
          description: Successful Response
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/ChangePage'
        '401':
          description: The API key is missing or wrong.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '403':
          description: The key, the Host or the Origin may not do this.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '422':
          description: A parameter or a picture is not valid.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '431':
          description: The address and the headers take more than 32 KiB.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '500':
          description: The stored episode is damaged, or Kenshot has a fault.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '503':
          description: The store is down, the queue is full, or the text half is being fetched. Try again
            after `Retry-After` seconds.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '404':
          description: There is no such episode, or it has no such thing.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
    delete:
      tags:
      - episodes
      summary: Forget Changes
      description: Delete the changes now, with the removed pictures that they hold. None can then be
        undone.
      operationId: forget_changes
      security:
      - apiKey: []
      parameters:
      - name: episode_id
        in: path
        required: true
        schema:
          type: string
          pattern: ^[A-Za-z0-9][A-Za-z0-9._-]{0,127}$
          examples:
          - pets
          title: Episode Id
      - name: If-Match
        in: header
        required: false
        schema:
          type: string
        description: A `version`. At any other, nothing is changed.
      responses:
        '204':
          description: Successful Response
        '401':
          description: The API key is missing or wrong.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '403':
          description: The key, the Host or the Origin may not do this.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '422':
          description: A parameter or a picture is not valid.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '431':
          description: The address and the headers take more than 32 KiB.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '500':
          description: The stored episode is damaged, or Kenshot has a fault.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '503':
          description: The store is down, the queue is full, or the text half is being fetched. Try again
            after `Retry-After` seconds.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '404':
          description: There is no such episode, or it has no such thing.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '507':
          description: The store or the disk is full. Nothing was changed.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '412':
          description: The episode is not at the version that `If-Match` names.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
  /v1/episodes/{episode_id}/changes/{change_id}/undo:
    post:
      tags:
      - episodes
      summary: Undo Change
      description: Put back what a change altered, unless a later one has touched the same things.
      operationId: undo_change
      security:
      - apiKey: []
      parameters:
      - name: episode_id
        in: path
        required: true
        schema:
          type: string
          pattern: ^[A-Za-z0-9][A-Za-z0-9._-]{0,127}$
          examples:
          - pets
          title: Episode Id
      - name: change_id
        in: path
        required: true
        schema:
          type: string
          pattern: ^[A-Za-z0-9][A-Za-z0-9._-]{0,127}$
          title: Change Id
      - name: If-Match
        in: header
        required: false
        schema:
          type: string
        description: A `version`. At any other, nothing is changed.
      - name: Idempotency-Key
        in: header
        required: false
        schema:
          type: string
          minLength: 1
          maxLength: 255
        description: Any text that is new for each write. A repeat gets the first answer.
      responses:
        '200':
          description: Successful Response
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/WrittenEpisode'
          headers:
            ETag:
              description: The version that the write has led to.
              schema:
                type: string
            Kenshot-Change:
              description: The id by which the write can be undone, if it altered anything.
              schema:
                type: string
        '401':
          description: The API key is missing or wrong.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '403':
          description: The key, the Host or the Origin may not do this.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '422':
          description: A parameter or a picture is not valid.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '431':
          description: The address and the headers take more than 32 KiB.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '500':
          description: The stored episode is damaged, or Kenshot has a fault.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '503':
          description: The store is down, the queue is full, or the text half is being fetched. Try again
            after `Retry-After` seconds.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '404':
          description: There is no such episode, or it has no such thing.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '409':
          description: The id is taken, or the change conflicts with what is stored.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '413':
          description: The request is past a limit, which `detail` names.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '507':
          description: The store or the disk is full. Nothing was changed.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '412':
          description: The episode is not at the version that `If-Match` names.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
  /v1/previews:
    post:
      tags:
      - queries
      summary: Preview
      description: Show a picture as Kenshot sees it, in a format that any browser reads. Nothing is stored.
      operationId: preview
      security:
      - apiKey: []
      responses:
        '200':
          description: Small, upright and in sRGB.
          content:
            image/jpeg:
              schema:
                type: string
                format: binary
            image/png:
              schema:
                type: string
                format: binary
            application/octet-stream:
              schema:
                type: string
                format: binary
        '401':
          description: The API key is missing or wrong.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '403':
          description: The key, the Host or the Origin may not do this.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '422':
          description: A parameter or a picture is not valid.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '431':
          description: The address and the headers take more than 32 KiB.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '500':
          description: The stored episode is damaged, or Kenshot has a fault.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '503':
          description: The store is down, the queue is full, or the text half is being fetched. Try again
            after `Retry-After` seconds.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '507':
          description: The store or the disk is full. Nothing was changed.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '408':
          description: The upload took too long.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '413':
          description: The request is past a limit, which `detail` names.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '415':
          description: The body is compressed.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
      parameters:
      - name: crop
        in: query
        description: 'A region: `x,y,width,height` in fractions of the upright picture.'
        schema:
          examples:
          - 0.25,0.25,0.5,0.5
          type: string
      requestBody:
        required: true
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/Preview'
            example:
              images:
              - image: data:image/jpeg;base64,/9j/4AAQSkZJRg…
          multipart/form-data:
            schema:
              $ref: '#/components/schemas/PreviewForm'
            encoding: {}
          application/octet-stream:
            schema:
              type: string
              format: binary
  /v1/previews/labels:
    post:
      tags:
      - queries
      summary: Preview Labels
      description: 'Say which of a zip''s files are pictures, and their labels.


        A file that is named as a picture may be left empty, and any other cut to 512 bytes.'
      operationId: preview_labels
      security:
      - apiKey: []
      parameters:
      - name: labelled
        in: query
        required: false
        schema:
          type: boolean
          description: False for pictures that need no label.
          default: true
          title: Labelled
        description: False for pictures that need no label.
      - name: label_from
        in: query
        required: false
        schema:
          anyOf:
          - enum:
            - folder
            - top_folder
            - file
            type: string
          - type: 'null'
          description: As for an upload.
          title: Label From
        description: As for an upload.
      - name: zip_encoding
        in: query
        required: false
        schema:
          anyOf:
          - type: string
            maxLength: 40
          - type: 'null'
          description: As for an upload.
          title: Zip Encoding
        description: As for an upload.
      responses:
        '200':
          description: Successful Response
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/LabelPreview'
        '401':
          description: The API key is missing or wrong.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '403':
          description: The key, the Host or the Origin may not do this.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '422':
          description: A parameter or a picture is not valid.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '431':
          description: The address and the headers take more than 32 KiB.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '500':
          description: The stored episode is damaged, or Kenshot has a fault.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '503':
          description: The store is down, the queue is full, or the text half is being fetched. Try again
            after `Retry-After` seconds.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '507':
          description: The store or the disk is full. Nothing was changed.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '408':
          description: The upload took too long.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '413':
          description: The request is past a limit, which `detail` names.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '415':
          description: The body is compressed.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
      requestBody:
        required: true
        content:
          application/octet-stream:
            schema:
              type: string
              format: binary
  /v1/models:
    get:
      tags:
      - service
      summary: List Models
      description: Show the model, scorers and device in use, and the other models that there are.
      operationId: list_models
      responses:
        '200':
          description: Successful Response
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Models'
        '422':
          description: A parameter or a picture is not valid.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '431':
          description: The address and the headers take more than 32 KiB.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '401':
          description: The API key is missing or wrong.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '403':
          description: The key, the Host or the Origin may not do this.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
      security:
      - apiKey: []
  /v1/access:
    get:
      tags:
      - service
      summary: Get Access
      description: Say what the key that was sent may do.
      operationId: get_access
      responses:
        '200':
          description: Successful Response
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Access'
        '422':
          description: A parameter or a picture is not valid.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '431':
          description: The address and the headers take more than 32 KiB.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '401':
          description: The API key is missing or wrong.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '403':
          description: The key, the Host or the Origin may not do this.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
      security:
      - apiKey: []
  /healthz:
    get:
      tags:
      - service
      summary: Health
      description: Say that the process is alive. Needs no key.
      operationId: health
      responses:
        '200':
          description: Successful Response
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Health'
        '422':
          description: A parameter or a picture is not valid.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '431':
          description: The address and the headers take more than 32 KiB.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
  /readyz:
    get:
      tags:
      - service
      summary: Readiness
      description: Say whether the workers and the store can answer. Needs no key.
      operationId: readiness
      responses:
        '200':
          description: Successful Response
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Readiness'
        '422':
          description: A parameter or a picture is not valid.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '431':
          description: The address and the headers take more than 32 KiB.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '500':
          description: The stored episode is damaged, or Kenshot has a fault.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '503':
          description: The store is down, the queue is full, or the text half is being fetched. Try again
            after `Retry-After` seconds.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '507':
          description: The store or the disk is full. Nothing was changed.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
  /metrics:
    get:
      tags:
      - service
      summary: Metrics
      description: Give the metrics in Prometheus's text format.
      operationId: metrics
      responses:
        '200':
          description: The metrics.
          content:
            text/plain:
              schema:
                type: string
        '422':
          description: A parameter or a picture is not valid.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '431':
          description: The address and the headers take more than 32 KiB.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '401':
          description: The API key is missing or wrong.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '403':
          description: The key, the Host or the Origin may not do this.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
      security:
      - apiKey: []
components:
  schemas:
    Access:
      properties:
        namespace:
          type: string
          title: Namespace
          description: The key sees only the episodes in it.
          examples:
          - default
        query_only:
          type: boolean
          title: Query Only
          description: True if the key can change nothing and read no stored picture.
      type: object
      required:
      - namespace
      - query_only
      title: Access
      description: What the caller may do.
    AddedSample:
      properties:
        id:
          type: string
          title: Id
        file:
          anyOf:
          - type: string
          - type: 'null'
          title: File
          description: The name under which it was sent.
        sha256:
          type: string
          title: Sha256
          description: Of the file that was sent.
        crop:
          anyOf:
          - type: string
            description: 'A region: `x,y,width,height` in fractions of the upright picture.'
            examples:
            - 0.25,0.25,0.5,0.5
          - type: 'null'
          title: Crop
        created:
          type: boolean
          title: Created
          description: False if the episode had this picture already.
        label:
          anyOf:
          - type: string
          - type: 'null'
          title: Label
          description: Null, unless the picture is a support. Then it stays one, and `id` is that support's.
      type: object
      required:
      - id
      - file
      - sha256
      - crop
      - created
      - label
      title: AddedSample
      description: A picture that was sent as a sample.
    AddedSamples:
      properties:
        version:
          type: string
          title: Version
          description: Names one state of the episode. It is also the `ETag`, for `If-Match`.
          examples:
          - 5f0c2a91d7e34b6a8c1d90ef
        change:
          anyOf:
          - type: string
          - type: 'null'
          title: Change
          description: The id by which it can be undone. Null if it altered nothing.
        samples:
          items:
            $ref: '#/components/schemas/AddedSample'
          type: array
          title: Samples
          description: In the order sent.
        skipped:
          items:
            type: string
          type: array
          title: Skipped
          description: A zip's files that are not pictures, and its strays.
      type: object
      required:
      - version
      - change
      - samples
      - skipped
      title: AddedSamples
      description: What became of the pictures sent as samples.
    AddedSupports:
      properties:
        version:
          type: string
          title: Version
          description: Names one state of the episode. It is also the `ETag`, for `If-Match`.
          examples:
          - 5f0c2a91d7e34b6a8c1d90ef
        change:
          anyOf:
          - type: string
          - type: 'null'
          title: Change
          description: The id by which it can be undone. Null if it altered nothing.
        supports:
          items:
            $ref: '#/components/schemas/EnrolledSupport'
          type: array
          title: Supports
          description: In the order sent.
        skipped:
          items:
            type: string
          type: array
          title: Skipped
          description: A zip's files that are not pictures, and its strays.
      type: object
      required:
      - version
      - change
      - supports
      - skipped
      title: AddedSupports
      description: What became of the pictures sent.
    AddedValidation:
      properties:
        version:
          type: string
          title: Version
          description: Names one state of the episode. It is also the `ETag`, for `If-Match`.
          examples:
          - 5f0c2a91d7e34b6a8c1d90ef
        change:
          anyOf:
          - type: string
          - type: 'null'
          title: Change
          description: The id by which it can be undone. Null if it altered nothing.
        validation:
          items:
            $ref: '#/components/schemas/AddedValidationPicture'
          type: array
          title: Validation
          description: In the order sent.
        skipped:
          items:
            type: string
          type: array
          title: Skipped
          description: A zip's files that are not pictures, and its strays.
      type: object
      required:
      - version
      - change
      - validation
      - skipped
      title: AddedValidation
      description: What became of the pictures sent for validation.
    AddedValidationPicture:
      properties:
        id:
          type: string
          title: Id
        file:
          anyOf:
          - type: string
          - type: 'null'
          title: File
          description: The name under which it was sent.
        sha256:
          type: string
          title: Sha256
          description: Of the file that was sent.
        crop:
          anyOf:
          - type: string
            description: 'A region: `x,y,width,height` in fractions of the upright picture.'
            examples:
            - 0.25,0.25,0.5,0.5
          - type: 'null'
          title: Crop
        label:
          type: string
          title: Label
          description: Up to 200 characters of any text. `unknown` is a counter-example.
          examples:
          - cat
        sent_by:
          anyOf:
          - type: string
          - type: 'null'
          title: Sent By
          description: The first `sent_by` that it was sent with.
        created:
          type: boolean
          title: Created
          description: False if the episode had this picture already.
        corrected:
          type: boolean
          title: Corrected
          description: True if it was sent under a label that it has since been moved from, and was left
            alone.
        moved_from:
          items:
            type: string
          type: array
          title: Moved From
          description: 'With `relabel`: the labels that it has left.'
      type: object
      required:
      - id
      - file
      - sha256
      - crop
      - label
      - sent_by
      - created
      - corrected
      - moved_from
      title: AddedValidationPicture
      description: A validation picture as a request has left it.
    Answers:
      properties:
        threshold:
          type: number
          maximum: 1.0
          minimum: 0.0
          title: Threshold
          description: 'η: a query is `unknown` when its `unknown_score` is above this. Lower is stricter,
            and 1 never rejects.'
          examples:
          - 0.5
        scorer:
          type: string
          title: Scorer
          description: One of the scorers that `/v1/models` lists.
          examples:
          - snatcher
        model:
          type: string
          title: Model
          examples:
          - dinov2-siglip2
        version:
          type: string
          title: Version
          description: Names one state of the episode. It is also the `ETag`, for `If-Match`.
          examples:
          - 5f0c2a91d7e34b6a8c1d90ef
        results:
          items:
            $ref: '#/components/schemas/Result'
          type: array
          title: Results
          description: In the order sent.
        skipped:
          items:
            type: string
          type: array
          title: Skipped
          description: A zip's files that are not pictures, and its strays.
      type: object
      required:
      - threshold
      - scorer
      - model
      - version
      - results
      - skipped
      title: Answers
      description: A result for each picture, and what produced them.
    BadFile:
      description: A picture for which a request was refused.
      properties:
        code:
          examples:
          - damaged_picture
          title: Code
          type: string
        detail:
          title: Detail
          type: string
        file:
          title: File
          type: string
      required:
      - code
      - detail
      - file
      title: BadFile
      type: object
    Box:
      properties:
        x:
          type: number
          title: X
        y:
          type: number
          title: Y
        width:
          type: number
          title: Width
        height:
          type: number
          title: Height
      type: object
      required:
      - x
      - y
      - width
      - height
      title: Box
      description: In fractions of the whole upright picture, from its top left corner.
    Candidate:
      properties:
        label:
          type: string
          title: Label
        probability:
          type: number
          title: Probability
          description: Given that the picture has one of the episode's labels.
        support_id:
          anyOf:
          - type: string
          - type: 'null'
          title: Support Id
          description: The label's support that is most like the picture; null if it has only descriptions.
        metadata:
          anyOf:
          - additionalProperties: true
            type: object
            description: The label's own JSON object, of up to 4,096 bytes.
            examples:
            - sku: A-1042
          - type: 'null'
          title: Metadata
      type: object
      required:
      - label
      - probability
      - support_id
      title: Candidate
      description: A label that the picture may have.
    ChangeInfo:
      properties:
        id:
          type: string
          title: Id
          description: It is also the version that the write led to.
        made_at:
          type: string
          format: date-time
          title: Made At
        action:
          type: string
          title: Action
          examples:
          - add_supports
        summary:
          type: string
          title: Summary
          examples:
          - Added 3 supports. Removed 1 sample.
        labels:
          items:
            type: string
          type: array
          title: Labels
          description: Up to 20 of those that it bears on.
        undoes:
          anyOf:
          - type: string
          - type: 'null'
          title: Undoes
          description: 'If it is an undo: the change that it took back.'
        undone:
          type: boolean
          title: Undone
      type: object
      required:
      - id
      - made_at
      - action
      - summary
      - labels
      - undoes
      - undone
      title: ChangeInfo
      description: A recent write.
    ChangePage:
      properties:
        next_cursor:
          anyOf:
          - type: string
          - type: 'null'
          title: Next Cursor
          description: Send it as `cursor` for the next page. Null on the last.
        items:
          items:
            $ref: '#/components/schemas/ChangeInfo'
          type: array
          title: Items
      type: object
      required:
      - next_cursor
      - items
      title: ChangePage
      description: Changes, the newest first.
    Confusion:
      properties:
        label:
          type: string
          title: Label
        taken_for:
          type: string
          title: Taken For
        count:
          type: integer
          title: Count
      type: object
      required:
      - label
      - taken_for
      - count
      title: Confusion
      description: How many supports of one label were taken for another.
    CreatedEpisode:
      properties:
        id:
          type: string
          title: Id
        version:
          type: string
          title: Version
          description: Names one state of the episode. It is also the `ETag`, for `If-Match`.
          examples:
          - 5f0c2a91d7e34b6a8c1d90ef
        labels:
          additionalProperties:
            type: integer
          type: object
          title: Labels
          description: How many supports each label has. Counter-examples are counted under `unknown`.
          examples:
          - cat: 5
            dog: 4
        samples:
          type: integer
          title: Samples
          description: How many unlabelled pictures it has.
        validation:
          type: integer
          title: Validation
          description: How many validation pictures it has.
        threshold:
          type: number
          maximum: 1.0
          minimum: 0.0
          title: Threshold
          description: 'η: a query is `unknown` when its `unknown_score` is above this. Lower is stricter,
            and 1 never rejects.'
          examples:
          - 0.5
        scorer:
          type: string
          title: Scorer
          description: One of the scorers that `/v1/models` lists.
          examples:
          - snatcher
        crop:
          anyOf:
          - type: string
            description: 'A region: `x,y,width,height` in fractions of the upright picture.'
            examples:
            - 0.25,0.25,0.5,0.5
          - type: 'null'
          title: Crop
        expires_at:
          anyOf:
          - type: string
            format: date-time
          - type: 'null'
          title: Expires At
        keep_queries:
          type: integer
          maximum: 10000.0
          minimum: 0.0
          title: Keep Queries
          description: How many of its last queries the episode keeps in its history, each with a small
            copy of the picture. With 0, the default, no query is stored.
        multi_label:
          type: boolean
          title: Multi Label
          description: Whether each label is judged by itself, so that a result has `tags`.
        change:
          anyOf:
          - type: string
          - type: 'null'
          title: Change
          description: The id by which it can be undone. Null if it altered nothing.
        supports:
          items:
            $ref: '#/components/schemas/EnrolledSupport'
          type: array
          title: Supports
          description: In the order sent.
        skipped:
          items:
            type: string
          type: array
          title: Skipped
          description: A zip's files that are not pictures, and its strays.
      type: object
      required:
      - id
      - version
      - labels
      - samples
      - validation
      - threshold
      - scorer
      - crop
      - expires_at
      - keep_queries
      - multi_label
      - change
      - supports
      - skipped
      title: CreatedEpisode
      description: A new episode, and what became of the pictures sent with it.
    Detection:
      properties:
        id:
          type: string
          title: Id
          description: The id sent, else the file's name, else its position from 0.
          examples:
          - shelf.jpg
        objects:
          items:
            $ref: '#/components/schemas/FoundObject'
          type: array
          title: Objects
          description: Those whose `unknown_score` is within the threshold, the surest first.
        counts:
          additionalProperties:
            type: integer
          type: object
          title: Counts
          description: How many there are of each label that was found, even beyond `max_objects`.
          examples:
          - cat: 2
        truncated:
          type: boolean
          title: Truncated
          description: Whether a limit cut the search or the list short, so that there may be more objects.
        error:
          anyOf:
          - $ref: '#/components/schemas/PictureFault'
          - type: 'null'
      type: object
      required:
      - id
      - objects
      - counts
      - truncated
      title: Detection
      description: The objects in one picture.
    Detections:
      properties:
        threshold:
          type: number
          maximum: 1.0
          minimum: 0.0
          title: Threshold
          description: 'η: a query is `unknown` when its `unknown_score` is above this. Lower is stricter,
            and 1 never rejects.'
          examples:
          - 0.5
        scorer:
          type: string
          title: Scorer
          description: One of the scorers that `/v1/models` lists.
          examples:
          - snatcher
        model:
          type: string
          title: Model
          examples:
          - dinov2-siglip2
        version:
          type: string
          title: Version
          description: Names one state of the episode. It is also the `ETag`, for `If-Match`.
          examples:
          - 5f0c2a91d7e34b6a8c1d90ef
        results:
          items:
            $ref: '#/components/schemas/Detection'
          type: array
          title: Results
          description: In the order sent.
        skipped:
          items:
            type: string
          type: array
          title: Skipped
          description: A zip's files that are not pictures, and its strays.
      type: object
      required:
      - threshold
      - scorer
      - model
      - version
      - results
      - skipped
      title: Detections
      description: A result for each picture, and what produced them.
    DrawingQuestion:
      additionalProperties: false
      description: One picture to explain with a drawing.
      properties:
        threshold:
          anyOf:
          - description: 'η: a query is `unknown` when its `unknown_score` is above this. Lower is stricter,
              and 1 never rejects.'
            examples:
            - 0.5
            maximum: 1
            minimum: 0
            type: number
          - type: 'null'
          title: Threshold
        scorer:
          anyOf:
          - description: One of the scorers that `/v1/models` lists.
            examples:
            - snatcher
            type: string
          - type: 'null'
          title: Scorer
        crop:
          anyOf:
          - description: 'A region: `x,y,width,height` in fractions of the upright picture.'
            examples:
            - 0.25,0.25,0.5,0.5
            type: string
          - type: 'null'
          title: Crop
        id:
          anyOf:
          - maxLength: 4096
            type: string
          - type: 'null'
          description: For a single picture. It comes back in the result.
          title: Id
        images:
          items:
            $ref: '#/components/schemas/QueryPicture'
          title: Images
          type: array
        support_id:
          anyOf:
          - description: Up to 128 letters, digits, `.`, `_` and `-`; the first a letter or digit.
            examples:
            - pets
            pattern: ^[A-Za-z0-9][A-Za-z0-9._-]{0,127}$
            type: string
          - type: 'null'
          description: The support to align with. By default, the one that is behind the answer.
          title: Support Id
        matches:
          description: The most matched points to give. By default 10.
          maximum: 50
          minimum: 1
          title: Matches
          type: integer
        point:
          anyOf:
          - pattern: ^(0|1|0?\.\d+|1\.0+),(0|1|0?\.\d+|1\.0+)$
            type: string
          - type: 'null'
          description: '`x,y` in fractions of the query: draws where that one point may lie in the support.'
          examples:
          - 0.5,0.4
          title: Point
      title: DrawingQuestion
      type: object
    DrawingQuestionForm:
      additionalProperties: false
      description: DrawingQuestion, with its pictures as files.
      properties:
        images:
          description: Pictures, or zips of them.
          examples:
          - []
          items:
            format: binary
            type: string
          title: Images
          type: array
        threshold:
          anyOf:
          - description: 'η: a query is `unknown` when its `unknown_score` is above this. Lower is stricter,
              and 1 never rejects.'
            examples:
            - 0.5
            maximum: 1
            minimum: 0
            type: number
          - type: 'null'
          examples:
          - ''
          title: Threshold
        scorer:
          anyOf:
          - description: One of the scorers that `/v1/models` lists.
            examples:
            - snatcher
            type: string
          - type: 'null'
          examples:
          - ''
          title: Scorer
        crop:
          anyOf:
          - description: 'A region: `x,y,width,height` in fractions of the upright picture.'
            examples:
            - 0.25,0.25,0.5,0.5
            type: string
          - type: 'null'
          examples:
          - ''
          title: Crop
        id:
          anyOf:
          - maxLength: 4096
            type: string
          - type: 'null'
          description: For a single picture. It comes back in the result.
          examples:
          - ''
          title: Id
        support_id:
          anyOf:
          - description: Up to 128 letters, digits, `.`, `_` and `-`; the first a letter or digit.
            examples:
            - pets
            pattern: ^[A-Za-z0-9][A-Za-z0-9._-]{0,127}$
            type: string
          - type: 'null'
          description: The support to align with. By default, the one that is behind the answer.
          examples:
          - ''
          title: Support Id
        matches:
          description: The most matched points to give. By default 10.
          examples:
          - ''
          maximum: 50
          minimum: 1
          title: Matches
          type: integer
        point:
          anyOf:
          - pattern: ^(0|1|0?\.\d+|1\.0+),(0|1|0?\.\d+|1\.0+)$
            type: string
          - type: 'null'
          description: '`x,y` in fractions of the query: draws where that one point may lie in the support.'
          examples:
          - ''
          title: Point
      title: DrawingQuestionForm
      type: object
    EnrolledSupport:
      properties:
        id:
          type: string
          title: Id
        file:
          anyOf:
          - type: string
          - type: 'null'
          title: File
          description: The name under which it was sent.
        sha256:
          type: string
          title: Sha256
          description: Of the file that was sent.
        crop:
          anyOf:
          - type: string
            description: 'A region: `x,y,width,height` in fractions of the upright picture.'
            examples:
            - 0.25,0.25,0.5,0.5
          - type: 'null'
          title: Crop
        label:
          type: string
          title: Label
          description: Up to 200 characters of any text. `unknown` is a counter-example.
          examples:
          - cat
        sent_by:
          anyOf:
          - type: string
          - type: 'null'
          title: Sent By
          description: The first `sent_by` that it was sent with.
        created:
          type: boolean
          title: Created
          description: False if the episode had this picture already.
        corrected:
          type: boolean
          title: Corrected
          description: True if it was sent under a label that it has since been moved from, and was left
            alone.
        moved_from:
          items:
            type: string
          type: array
          title: Moved From
          description: 'With `relabel`: the labels that it has left.'
      type: object
      required:
      - id
      - file
      - sha256
      - crop
      - label
      - sent_by
      - created
      - corrected
      - moved_from
      title: EnrolledSupport
      description: A support as a request has left it.
    EpisodeInfo:
      properties:
        id:
          type: string
          title: Id
        version:
          type: string
          title: Version
          description: Names one state of the episode. It is also the `ETag`, for `If-Match`.
          examples:
          - 5f0c2a91d7e34b6a8c1d90ef
        labels:
          additionalProperties:
            type: integer
          type: object
          title: Labels
          description: How many supports each label has. Counter-examples are counted under `unknown`.
          examples:
          - cat: 5
            dog: 4
        samples:
          type: integer
          title: Samples
          description: How many unlabelled pictures it has.
        validation:
          type: integer
          title: Validation
          description: How many validation pictures it has.
        threshold:
          type: number
          maximum: 1.0
          minimum: 0.0
          title: Threshold
          description: 'η: a query is `unknown` when its `unknown_score` is above this. Lower is stricter,
            and 1 never rejects.'
          examples:
          - 0.5
        scorer:
          type: string
          title: Scorer
          description: One of the scorers that `/v1/models` lists.
          examples:
          - snatcher
        crop:
          anyOf:
          - type: string
            description: 'A region: `x,y,width,height` in fractions of the upright picture.'
            examples:
            - 0.25,0.25,0.5,0.5
          - type: 'null'
          title: Crop
        expires_at:
          anyOf:
          - type: string
            format: date-time
          - type: 'null'
          title: Expires At
        keep_queries:
          type: integer
          maximum: 10000.0
          minimum: 0.0
          title: Keep Queries
          description: How many of its last queries the episode keeps in its history, each with a small
            copy of the picture. With 0, the default, no query is stored.
        multi_label:
          type: boolean
          title: Multi Label
          description: Whether each label is judged by itself, so that a result has `tags`.
      type: object
      required:
      - id
      - version
      - labels
      - samples
      - validation
      - threshold
      - scorer
      - crop
      - expires_at
      - keep_queries
      - multi_label
      title: EpisodeInfo
      description: A set of labelled examples, and how queries are compared with them.
    EpisodePage:
      properties:
        next_cursor:
          anyOf:
          - type: string
          - type: 'null'
          title: Next Cursor
          description: Send it as `cursor` for the next page. Null on the last.
        items:
          items:
            $ref: '#/components/schemas/EpisodeInfo'
          type: array
          title: Items
      type: object
      required:
      - next_cursor
      - items
      title: EpisodePage
      description: Episodes, in the order of their ids.
    EpisodeSettings:
      additionalProperties: false
      description: What is left out stays as it is. A null `scorer` or `crop` goes back to the default.
      properties:
        threshold:
          anyOf:
          - description: 'η: a query is `unknown` when its `unknown_score` is above this. Lower is stricter,
              and 1 never rejects.'
            examples:
            - 0.5
            maximum: 1
            minimum: 0
            type: number
          - type: 'null'
          title: Threshold
        scorer:
          anyOf:
          - description: One of the scorers that `/v1/models` lists.
            examples:
            - snatcher
            type: string
          - type: 'null'
          title: Scorer
        crop:
          anyOf:
          - description: 'A region: `x,y,width,height` in fractions of the upright picture.'
            examples:
            - 0.25,0.25,0.5,0.5
            type: string
          - type: 'null'
          title: Crop
        ttl_seconds:
          anyOf:
          - maximum: 3153600000
            minimum: 0
            type: integer
          - type: 'null'
          description: The episode is deleted this long from now. 0, the default, keeps it for ever.
          title: Ttl Seconds
        keep_queries:
          anyOf:
          - description: How many of its last queries the episode keeps in its history, each with a small
              copy of the picture. With 0, the default, no query is stored.
            maximum: 10000
            minimum: 0
            type: integer
          - type: 'null'
          title: Keep Queries
        multi_label:
          anyOf:
          - description: Whether each label is judged by itself, so that a result has `tags`.
            type: boolean
          - type: 'null'
          title: Multi Label
      title: EpisodeSettings
      type: object
    Expectation:
      properties:
        threshold:
          type: number
          maximum: 1.0
          minimum: 0.0
          title: Threshold
          description: 'η: a query is `unknown` when its `unknown_score` is above this. Lower is stricter,
            and 1 never rejects.'
          examples:
          - 0.5
        unknown_accepted:
          anyOf:
          - $ref: '#/components/schemas/Rate'
          - type: 'null'
          description: Strangers that get a label.
        known_kept:
          anyOf:
          - $ref: '#/components/schemas/Rate'
          - type: 'null'
          description: Pictures of the labels that get a label, not `unknown`.
        known_right:
          anyOf:
          - $ref: '#/components/schemas/Rate'
          - type: 'null'
          description: Pictures of the labels that get their own.
        open_set_error:
          anyOf:
          - type: number
          - type: 'null'
          title: Open Set Error
          description: 'The mean of both kinds of mistake: `unknown_accepted`, and 1 − `known_right`.'
        open_set_error_low:
          type: number
          title: Open Set Error Low
          description: With `open_set_error_high`, its interval. A kind that was not tried may have any
            rate.
        open_set_error_high:
          type: number
          title: Open Set Error High
      type: object
      required:
      - threshold
      - unknown_accepted
      - known_kept
      - known_right
      - open_set_error
      - open_set_error_low
      - open_set_error_high
      title: Expectation
      description: What to expect at one threshold. A rate is null where nothing could be tried.
    Explanation:
      properties:
        matches:
          items:
            $ref: '#/components/schemas/Match'
          type: array
          title: Matches
          description: The most similar first.
        cost:
          type: number
          title: Cost
          description: 'The mean of 1 − similarity over the query''s subject: 0 for the same picture.'
        threshold:
          type: number
          maximum: 1.0
          minimum: 0.0
          title: Threshold
          description: 'η: a query is `unknown` when its `unknown_score` is above this. Lower is stricter,
            and 1 never rejects.'
          examples:
          - 0.5
        scorer:
          type: string
          title: Scorer
          description: One of the scorers that `/v1/models` lists.
          examples:
          - snatcher
        model:
          type: string
          title: Model
        version:
          type: string
          title: Version
          description: Names one state of the episode. It is also the `ETag`, for `If-Match`.
          examples:
          - 5f0c2a91d7e34b6a8c1d90ef
        result:
          $ref: '#/components/schemas/Result'
        support:
          $ref: '#/components/schemas/Support'
        counter_example_id:
          anyOf:
          - type: string
          - type: 'null'
          title: Counter Example Id
          description: The counter-example that is most like the picture; null if the episode has none.
        heat_map:
          anyOf:
          - $ref: '#/components/schemas/HeatMap'
          - type: 'null'
          description: Null unless the scorer is `inspect`, or the picture shows the episode's fixed view.
      type: object
      required:
      - matches
      - cost
      - threshold
      - scorer
      - model
      - version
      - result
      - support
      - counter_example_id
      - heat_map
      title: Explanation
      description: A picture's answer, and the picture aligned point to point with a support.
    ExportSettings:
      properties:
        id:
          type: string
          title: Id
        threshold:
          type: number
          maximum: 1.0
          minimum: 0.0
          title: Threshold
          description: 'η: a query is `unknown` when its `unknown_score` is above this. Lower is stricter,
            and 1 never rejects.'
          examples:
          - 0.5
        scorer:
          anyOf:
          - type: string
            description: One of the scorers that `/v1/models` lists.
            examples:
            - snatcher
          - type: 'null'
          title: Scorer
        crop:
          anyOf:
          - type: string
            description: 'A region: `x,y,width,height` in fractions of the upright picture.'
            examples:
            - 0.25,0.25,0.5,0.5
          - type: 'null'
          title: Crop
        keep_queries:
          type: integer
          maximum: 10000.0
          minimum: 0.0
          title: Keep Queries
          description: How many of its last queries the episode keeps in its history, each with a small
            copy of the picture. With 0, the default, no query is stored.
        multi_label:
          type: boolean
          title: Multi Label
          description: Whether each label is judged by itself, so that a result has `tags`.
      type: object
      required:
      - id
      - threshold
      - scorer
      - crop
      - keep_queries
      - multi_label
      title: ExportSettings
      description: What an episode that is made from an export starts with.
    FoundObject:
      properties:
        label:
          type: string
          title: Label
          description: '`unknown` only for a defect, or for something new in a fixed camera''s view.'
          examples:
          - cat
        unknown_score:
          type: number
          title: Unknown Score
          description: 'From 0 to 1: the estimated chance that the box shows no such thing.'
          examples:
          - 0.04
        box:
          $ref: '#/components/schemas/Box'
        metadata:
          anyOf:
          - additionalProperties: true
            type: object
            description: The label's own JSON object, of up to 4,096 bytes.
            examples:
            - sku: A-1042
          - type: 'null'
          title: Metadata
        candidates:
          items:
            $ref: '#/components/schemas/Candidate'
          type: array
          title: Candidates
          description: The likeliest labels of what is in the box, as a query gives them.
      type: object
      required:
      - label
      - unknown_score
      - box
      - candidates
      title: FoundObject
      description: One of the episode's labels, and where it is.
    Health:
      properties:
        status:
          type: string
          title: Status
          examples:
          - ok
      type: object
      required:
      - status
      title: Health
      description: That all is well.
    HeatMap:
      properties:
        area:
          $ref: '#/components/schemas/Box'
          description: 'What the grid covers: the crop, or the whole picture.'
        values:
          items:
            items:
              type: number
            type: array
          type: array
          title: Values
          description: Rows from the top. Like `unknown_score`, a value above the threshold means a difference.
        peak:
          $ref: '#/components/schemas/Point'
          description: The worst place.
      type: object
      required:
      - area
      - values
      - peak
      title: HeatMap
      description: Where a picture differs from the supports.
    HistoryPage:
      properties:
        next_cursor:
          anyOf:
          - type: string
          - type: 'null'
          title: Next Cursor
          description: Send it as `cursor` for the next page. Null on the last.
        items:
          items:
            $ref: '#/components/schemas/PastQuery'
          type: array
          title: Items
      type: object
      required:
      - next_cursor
      - items
      title: HistoryPage
      description: Past queries, in the order asked for.
    LabelForMany:
      additionalProperties: false
      description: The label to give, and to which pictures.
      properties:
        label:
          description: Up to 200 characters of any text. `unknown` is a counter-example.
          examples:
          - cat
          title: Label
          type: string
        ids:
          examples:
          - - 5d41402abc4b2a76b971
          items:
            description: Up to 128 letters, digits, `.`, `_` and `-`; the first a letter or digit.
            examples:
            - pets
            pattern: ^[A-Za-z0-9][A-Za-z0-9._-]{0,127}$
            type: string
          title: Ids
          type: array
      required:
      - label
      - ids
      title: LabelForMany
      type: object
    LabelInfo:
      properties:
        label:
          type: string
          title: Label
          description: Up to 200 characters of any text. `unknown` is a counter-example.
          examples:
          - cat
        supports:
          type: integer
          title: Supports
          description: How many it has.
        descriptions:
          items:
            type: string
          type: array
          title: Descriptions
          description: 'What belongs to the label, in words: up to 20 texts of up to 200 characters.'
          examples:
          - - a cat
            - a kitten
        metadata:
          additionalProperties: true
          type: object
          title: Metadata
          description: The label's own JSON object, of up to 4,096 bytes.
          examples:
          - sku: A-1042
      type: object
      required:
      - label
      - supports
      - descriptions
      - metadata
      title: LabelInfo
      description: One of an episode's labels.
    LabelPage:
      properties:
        next_cursor:
          anyOf:
          - type: string
          - type: 'null'
          title: Next Cursor
          description: Send it as `cursor` for the next page. Null on the last.
        items:
          items:
            $ref: '#/components/schemas/LabelInfo'
          type: array
          title: Items
      type: object
      required:
      - next_cursor
      - items
      title: LabelPage
      description: Labels, in the order of their characters' code points.
    LabelPreview:
      properties:
        files:
          items:
            $ref: '#/components/schemas/ListedFile'
          type: array
          title: Files
          description: One for each member, in the zip's order.
        export:
          anyOf:
          - $ref: '#/components/schemas/ExportSettings'
          - type: 'null'
          description: Null unless the zip holds an export's index, and that is not empty.
      type: object
      required:
      - files
      - export
      title: LabelPreview
      description: What an upload would make of a zip.
    LabelReport:
      properties:
        label:
          type: string
          title: Label
        supports:
          type: integer
          title: Supports
        distinct_supports:
          type: number
          title: Distinct Supports
          description: Duplicates of one photo count as one.
        tested:
          type: integer
          title: Tested
        accuracy:
          anyOf:
          - type: number
          - type: 'null'
          title: Accuracy
          description: The share of its tested supports for which it came first; null if none was tested.
        known_right:
          anyOf:
          - type: number
          - type: 'null'
          title: Known Right
          description: The share that were also accepted at the threshold.
        needs_examples:
          type: boolean
          title: Needs Examples
      type: object
      required:
      - label
      - supports
      - distinct_supports
      - tested
      - accuracy
      - known_right
      - needs_examples
      title: LabelReport
      description: How well one label works.
    LabelSettings:
      additionalProperties: false
      description: A label to make or update. What is left out stays as it is.
      properties:
        label:
          description: Up to 200 characters of any text. `unknown` is a counter-example.
          examples:
          - cat
          title: Label
          type: string
        descriptions:
          anyOf:
          - description: 'What belongs to the label, in words: up to 20 texts of up to 200 characters.'
            examples:
            - - a cat
              - a kitten
            items:
              type: string
            type: array
          - type: 'null'
          description: They replace the label's, and `[]` clears them. With any, it needs no support.
          title: Descriptions
        metadata:
          anyOf:
          - additionalProperties: true
            description: The label's own JSON object, of up to 4,096 bytes.
            examples:
            - sku: A-1042
            type: object
          - type: 'null'
          description: It replaces the label's whole, and `{}` clears it.
          title: Metadata
      required:
      - label
      title: LabelSettings
      type: object
    LabelledPicture:
      additionalProperties: false
      properties:
        image:
          anyOf:
          - type: string
          - type: 'null'
          description: The file in base64, or as a data URL. Give this or `url`.
          examples:
          - data:image/jpeg;base64,/9j/4AAQSkZJRg…
          title: Image
        url:
          anyOf:
          - maxLength: 8192
            type: string
          - type: 'null'
          description: Where to fetch the file from, under a prefix that the service's KENSHOT_FETCH_FROM
            lists.
          title: Url
        crop:
          anyOf:
          - description: 'A region: `x,y,width,height` in fractions of the upright picture.'
            examples:
            - 0.25,0.25,0.5,0.5
            type: string
          - type: 'null'
          title: Crop
        label:
          anyOf:
          - description: Up to 200 characters of any text. `unknown` is a counter-example.
            examples:
            - cat
            type: string
          - type: 'null'
          title: Label
        id:
          anyOf:
          - description: Up to 128 letters, digits, `.`, `_` and `-`; the first a letter or digit.
            examples:
            - pets
            pattern: ^[A-Za-z0-9][A-Za-z0-9._-]{0,127}$
            type: string
          - type: 'null'
          description: Replaces any support of this id. By default it follows from the label, crop and
            bytes.
          title: Id
        file:
          anyOf:
          - maxLength: 4096
            type: string
          - type: 'null'
          description: A file name to remember it by.
          title: File
      title: LabelledPicture
      type: object
    ListedFile:
      properties:
        path:
          type: string
          title: Path
        kind:
          type: string
          title: Kind
          description: '`picture`; `stray`, a picture beside the label folders; an export''s `index`,
            `sample` or

            `validation` picture; `skipped`, any other file; or `hidden`, which an upload passes over
            in

            silence, as it does a folder.'
          examples:
          - picture
        label:
          anyOf:
          - type: string
          - type: 'null'
          title: Label
      type: object
      required:
      - path
      - kind
      - label
      title: ListedFile
      description: A member of a zip.
    Match:
      properties:
        query:
          $ref: '#/components/schemas/Point'
        support:
          $ref: '#/components/schemas/Point'
        similarity:
          type: number
          title: Similarity
          description: 'A cosine: 1 for the very same.'
      type: object
      required:
      - query
      - support
      - similarity
      title: Match
      description: A place in the whole query, and the place like it in the support's stored copy.
    Mistake:
      properties:
        validation_id:
          type: string
          title: Validation Id
        label:
          type: string
          title: Label
          description: Its own.
        answer:
          type: string
          title: Answer
          description: The label that it got, or `unknown`. With `multi_label`, `unknown` if it lacked
            its tag.
        unknown_score:
          type: number
          title: Unknown Score
      type: object
      required:
      - validation_id
      - label
      - answer
      - unknown_score
      title: Mistake
      description: A validation picture that was answered wrongly.
    ModelInfo:
      properties:
        name:
          type: string
          title: Name
          examples:
          - dinov2-siglip2
        description:
          type: string
          title: Description
        scorers:
          items:
            $ref: '#/components/schemas/ScorerInfo'
          type: array
          title: Scorers
          description: The first is the default.
      type: object
      required:
      - name
      - description
      - scorers
      title: ModelInfo
      description: An encoder with its scorers.
    Models:
      properties:
        model:
          type: string
          title: Model
          description: The one in use, which is chosen when the service starts.
        device:
          type: string
          title: Device
          examples:
          - cpu
          - cuda
        runtime:
          type: string
          title: Runtime
          examples:
          - onnxruntime
          - torch
        precision:
          type: string
          title: Precision
          examples:
          - int8
          - fp16
        store:
          type: string
          title: Store
          examples:
          - sqlite
          - redis
        scorers:
          items:
            $ref: '#/components/schemas/ScorerInfo'
          type: array
          title: Scorers
          description: Of the model in use. The first is the default.
        models:
          items:
            $ref: '#/components/schemas/ModelInfo'
          type: array
          title: Models
          description: The one in use, then the others that ship with Kenshot.
      type: object
      required:
      - model
      - device
      - runtime
      - precision
      - store
      - scorers
      - models
      title: Models
      description: What is serving, and what could be.
    NewEpisode:
      additionalProperties: false
      description: An episode to make, with its first supports.
      properties:
        threshold:
          anyOf:
          - description: 'η: a query is `unknown` when its `unknown_score` is above this. Lower is stricter,
              and 1 never rejects.'
            examples:
            - 0.5
            maximum: 1
            minimum: 0
            type: number
          - type: 'null'
          title: Threshold
        scorer:
          anyOf:
          - description: One of the scorers that `/v1/models` lists.
            examples:
            - snatcher
            type: string
          - type: 'null'
          title: Scorer
        crop:
          anyOf:
          - description: 'A region: `x,y,width,height` in fractions of the upright picture.'
            examples:
            - 0.25,0.25,0.5,0.5
            type: string
          - type: 'null'
          title: Crop
        ttl_seconds:
          anyOf:
          - maximum: 3153600000
            minimum: 0
            type: integer
          - type: 'null'
          description: The episode is deleted this long from now. 0, the default, keeps it for ever.
          title: Ttl Seconds
        keep_queries:
          anyOf:
          - description: How many of its last queries the episode keeps in its history, each with a small
              copy of the picture. With 0, the default, no query is stored.
            maximum: 10000
            minimum: 0
            type: integer
          - type: 'null'
          title: Keep Queries
        multi_label:
          anyOf:
          - description: Whether each label is judged by itself, so that a result has `tags`.
            type: boolean
          - type: 'null'
          title: Multi Label
        zip_encoding:
          anyOf:
          - maxLength: 40
            type: string
          - type: 'null'
          description: The code page of a zip's names, where the zip does not declare them as Unicode.
          examples:
          - cp850
          title: Zip Encoding
        label:
          anyOf:
          - description: Up to 200 characters of any text. `unknown` is a counter-example.
            examples:
            - cat
            type: string
          - type: 'null'
          description: For every picture sent.
          title: Label
        label_from:
          anyOf:
          - enum:
            - folder
            - top_folder
            - file
            type: string
          - type: 'null'
          description: 'Where in its path the label of a picture that has none stands: the `folder` that
            holds it,

            the `top_folder`, or the name of the `file`. A zip''s default is `folder`, unless ambiguous.'
          title: Label From
        describe_by_name:
          description: Gives each label of the episode that has no description its name as one. By default
            false.
          title: Describe By Name
          type: boolean
        words:
          description: Labels that their own text describes, and so need no support. It can be repeated.
          examples:
          - - cat
            - pizza
          items:
            description: Up to 200 characters of any text. `unknown` is a counter-example.
            examples:
            - cat
            type: string
          maxItems: 10000
          title: Words
          type: array
        sent_by:
          anyOf:
          - description: Up to 128 letters, digits, `.`, `_` and `-`; the first a letter or digit.
            examples:
            - pets
            pattern: ^[A-Za-z0-9][A-Za-z0-9._-]{0,127}$
            type: string
          - type: 'null'
          description: A name for your program, by which it can tell its own pictures in the list.
          examples:
          - nightly-sync
          title: Sent By
        supports:
          items:
            $ref: '#/components/schemas/LabelledPicture'
          title: Supports
          type: array
        id:
          anyOf:
          - description: Up to 128 letters, digits, `.`, `_` and `-`; the first a letter or digit.
            examples:
            - pets
            pattern: ^[A-Za-z0-9][A-Za-z0-9._-]{0,127}$
            type: string
          - type: 'null'
          description: By default an export keeps its own id if that is free, and otherwise one is made
            up.
          title: Id
      title: NewEpisode
      type: object
    NewEpisodeForm:
      additionalProperties: false
      description: NewEpisode, with its pictures as files.
      properties:
        images:
          description: Pictures, or zips of them.
          examples:
          - []
          items:
            format: binary
            type: string
          title: Images
          type: array
        labels:
          description: One for each of `images`. In a zip, the label is the picture's folder.
          examples:
          - []
          items:
            description: Up to 200 characters of any text. `unknown` is a counter-example.
            examples:
            - cat
            type: string
          title: Labels
          type: array
        threshold:
          anyOf:
          - description: 'η: a query is `unknown` when its `unknown_score` is above this. Lower is stricter,
              and 1 never rejects.'
            examples:
            - 0.5
            maximum: 1
            minimum: 0
            type: number
          - type: 'null'
          examples:
          - ''
          title: Threshold
        scorer:
          anyOf:
          - description: One of the scorers that `/v1/models` lists.
            examples:
            - snatcher
            type: string
          - type: 'null'
          examples:
          - ''
          title: Scorer
        crop:
          anyOf:
          - description: 'A region: `x,y,width,height` in fractions of the upright picture.'
            examples:
            - 0.25,0.25,0.5,0.5
            type: string
          - type: 'null'
          examples:
          - ''
          title: Crop
        ttl_seconds:
          anyOf:
          - maximum: 3153600000
            minimum: 0
            type: integer
          - type: 'null'
          description: The episode is deleted this long from now. 0, the default, keeps it for ever.
          examples:
          - ''
          title: Ttl Seconds
        keep_queries:
          anyOf:
          - description: How many of its last queries the episode keeps in its history, each with a small
              copy of the picture. With 0, the default, no query is stored.
            maximum: 10000
            minimum: 0
            type: integer
          - type: 'null'
          examples:
          - ''
          title: Keep Queries
        multi_label:
          anyOf:
          - description: Whether each label is judged by itself, so that a result has `tags`.
            type: boolean
          - type: 'null'
          examples:
          - ''
          title: Multi Label
        zip_encoding:
          anyOf:
          - maxLength: 40
            type: string
          - type: 'null'
          description: The code page of a zip's names, where the zip does not declare them as Unicode.
          examples:
          - ''
          title: Zip Encoding
        label:
          anyOf:
          - description: Up to 200 characters of any text. `unknown` is a counter-example.
            examples:
            - cat
            type: string
          - type: 'null'
          description: For every picture sent.
          examples:
          - ''
          title: Label
        label_from:
          anyOf:
          - enum:
            - folder
            - top_folder
            - file
            type: string
          - type: 'null'
          description: 'Where in its path the label of a picture that has none stands: the `folder` that
            holds it,

            the `top_folder`, or the name of the `file`. A zip''s default is `folder`, unless ambiguous.'
          examples:
          - ''
          title: Label From
        describe_by_name:
          description: Gives each label of the episode that has no description its name as one. By default
            false.
          examples:
          - ''
          title: Describe By Name
          type: boolean
        words:
          description: Labels that their own text describes, and so need no support. It can be repeated.
          examples:
          - []
          items:
            description: Up to 200 characters of any text. `unknown` is a counter-example.
            examples:
            - cat
            type: string
          maxItems: 10000
          title: Words
          type: array
        sent_by:
          anyOf:
          - description: Up to 128 letters, digits, `.`, `_` and `-`; the first a letter or digit.
            examples:
            - pets
            pattern: ^[A-Za-z0-9][A-Za-z0-9._-]{0,127}$
            type: string
          - type: 'null'
          description: A name for your program, by which it can tell its own pictures in the list.
          examples:
          - ''
          title: Sent By
        id:
          anyOf:
          - description: Up to 128 letters, digits, `.`, `_` and `-`; the first a letter or digit.
            examples:
            - pets
            pattern: ^[A-Za-z0-9][A-Za-z0-9._-]{0,127}$
            type: string
          - type: 'null'
          description: By default an export keeps its own id if that is free, and otherwise one is made
            up.
          examples:
          - ''
          title: Id
      title: NewEpisodeForm
      type: object
    NewLabel:
      additionalProperties: false
      description: The label to give.
      properties:
        label:
          description: Up to 200 characters of any text. `unknown` is a counter-example.
          examples:
          - cat
          title: Label
          type: string
      required:
      - label
      title: NewLabel
      type: object
    NewLabels:
      additionalProperties: false
      description: Labels to make or update.
      properties:
        labels:
          examples:
          - - label: cat
              metadata:
                sku: A-1042
          items:
            $ref: '#/components/schemas/LabelSettings'
          maxItems: 10000
          title: Labels
          type: array
      required:
      - labels
      title: NewLabels
      type: object
    NewSamples:
      additionalProperties: false
      description: Unlabelled pictures to add.
      properties:
        zip_encoding:
          anyOf:
          - maxLength: 40
            type: string
          - type: 'null'
          description: The code page of a zip's names, where the zip does not declare them as Unicode.
          examples:
          - cp850
          title: Zip Encoding
        crop:
          anyOf:
          - description: 'A region: `x,y,width,height` in fractions of the upright picture.'
            examples:
            - 0.25,0.25,0.5,0.5
            type: string
          - type: 'null'
          description: In place of the episode's.
          title: Crop
        from_history:
          description: Adds every query of the episode's history, in place of pictures sent. By default
            false.
          title: From History
          type: boolean
        images:
          items:
            $ref: '#/components/schemas/QueryPicture'
          title: Images
          type: array
      title: NewSamples
      type: object
    NewSamplesForm:
      additionalProperties: false
      description: NewSamples, with its pictures as files.
      properties:
        images:
          description: Pictures, or zips of them.
          examples:
          - []
          items:
            format: binary
            type: string
          title: Images
          type: array
        zip_encoding:
          anyOf:
          - maxLength: 40
            type: string
          - type: 'null'
          description: The code page of a zip's names, where the zip does not declare them as Unicode.
          examples:
          - ''
          title: Zip Encoding
        crop:
          anyOf:
          - description: 'A region: `x,y,width,height` in fractions of the upright picture.'
            examples:
            - 0.25,0.25,0.5,0.5
            type: string
          - type: 'null'
          description: In place of the episode's.
          examples:
          - ''
          title: Crop
        from_history:
          description: Adds every query of the episode's history, in place of pictures sent. By default
            false.
          examples:
          - ''
          title: From History
          type: boolean
      title: NewSamplesForm
      type: object
    NewSupports:
      additionalProperties: false
      description: Supports to add.
      properties:
        zip_encoding:
          anyOf:
          - maxLength: 40
            type: string
          - type: 'null'
          description: The code page of a zip's names, where the zip does not declare them as Unicode.
          examples:
          - cp850
          title: Zip Encoding
        label:
          anyOf:
          - description: Up to 200 characters of any text. `unknown` is a counter-example.
            examples:
            - cat
            type: string
          - type: 'null'
          description: For every picture sent.
          title: Label
        label_from:
          anyOf:
          - enum:
            - folder
            - top_folder
            - file
            type: string
          - type: 'null'
          description: 'Where in its path the label of a picture that has none stands: the `folder` that
            holds it,

            the `top_folder`, or the name of the `file`. A zip''s default is `folder`, unless ambiguous.'
          title: Label From
        describe_by_name:
          description: Gives each label of the episode that has no description its name as one. By default
            false.
          title: Describe By Name
          type: boolean
        id:
          anyOf:
          - description: Up to 128 letters, digits, `.`, `_` and `-`; the first a letter or digit.
            examples:
            - pets
            pattern: ^[A-Za-z0-9][A-Za-z0-9._-]{0,127}$
            type: string
          - type: 'null'
          description: For a single picture. It replaces any of this id.
          title: Id
        crop:
          anyOf:
          - description: 'A region: `x,y,width,height` in fractions of the upright picture.'
            examples:
            - 0.25,0.25,0.5,0.5
            type: string
          - type: 'null'
          description: In place of the episode's.
          title: Crop
        relabel:
          description: 'Makes this a correction: the pictures leave any label that they are not sent under.
            By default false.'
          title: Relabel
          type: boolean
        sent_by:
          anyOf:
          - description: Up to 128 letters, digits, `.`, `_` and `-`; the first a letter or digit.
            examples:
            - pets
            pattern: ^[A-Za-z0-9][A-Za-z0-9._-]{0,127}$
            type: string
          - type: 'null'
          description: A name for your program, by which it can tell its own pictures in the list.
          examples:
          - nightly-sync
          title: Sent By
        supports:
          items:
            $ref: '#/components/schemas/LabelledPicture'
          title: Supports
          type: array
      title: NewSupports
      type: object
    NewSupportsForm:
      additionalProperties: false
      description: NewSupports, with its pictures as files.
      properties:
        images:
          description: Pictures, or zips of them.
          examples:
          - []
          items:
            format: binary
            type: string
          title: Images
          type: array
        labels:
          description: One for each of `images`. In a zip, the label is the picture's folder.
          examples:
          - []
          items:
            description: Up to 200 characters of any text. `unknown` is a counter-example.
            examples:
            - cat
            type: string
          title: Labels
          type: array
        zip_encoding:
          anyOf:
          - maxLength: 40
            type: string
          - type: 'null'
          description: The code page of a zip's names, where the zip does not declare them as Unicode.
          examples:
          - ''
          title: Zip Encoding
        label:
          anyOf:
          - description: Up to 200 characters of any text. `unknown` is a counter-example.
            examples:
            - cat
            type: string
          - type: 'null'
          description: For every picture sent.
          examples:
          - ''
          title: Label
        label_from:
          anyOf:
          - enum:
            - folder
            - top_folder
            - file
            type: string
          - type: 'null'
          description: 'Where in its path the label of a picture that has none stands: the `folder` that
            holds it,

            the `top_folder`, or the name of the `file`. A zip''s default is `folder`, unless ambiguous.'
          examples:
          - ''
          title: Label From
        describe_by_name:
          description: Gives each label of the episode that has no description its name as one. By default
            false.
          examples:
          - ''
          title: Describe By Name
          type: boolean
        id:
          anyOf:
          - description: Up to 128 letters, digits, `.`, `_` and `-`; the first a letter or digit.
            examples:
            - pets
            pattern: ^[A-Za-z0-9][A-Za-z0-9._-]{0,127}$
            type: string
          - type: 'null'
          description: For a single picture. It replaces any of this id.
          examples:
          - ''
          title: Id
        crop:
          anyOf:
          - description: 'A region: `x,y,width,height` in fractions of the upright picture.'
            examples:
            - 0.25,0.25,0.5,0.5
            type: string
          - type: 'null'
          description: In place of the episode's.
          examples:
          - ''
          title: Crop
        relabel:
          description: 'Makes this a correction: the pictures leave any label that they are not sent under.
            By default false.'
          examples:
          - ''
          title: Relabel
          type: boolean
        sent_by:
          anyOf:
          - description: Up to 128 letters, digits, `.`, `_` and `-`; the first a letter or digit.
            examples:
            - pets
            pattern: ^[A-Za-z0-9][A-Za-z0-9._-]{0,127}$
            type: string
          - type: 'null'
          description: A name for your program, by which it can tell its own pictures in the list.
          examples:
          - ''
          title: Sent By
      title: NewSupportsForm
      type: object
    NewValidation:
      additionalProperties: false
      description: Validation pictures to add. A label that the episode lacks is a stranger's.
      properties:
        zip_encoding:
          anyOf:
          - maxLength: 40
            type: string
          - type: 'null'
          description: The code page of a zip's names, where the zip does not declare them as Unicode.
          examples:
          - cp850
          title: Zip Encoding
        label:
          anyOf:
          - description: Up to 200 characters of any text. `unknown` is a counter-example.
            examples:
            - cat
            type: string
          - type: 'null'
          description: For every picture sent.
          title: Label
        label_from:
          anyOf:
          - enum:
            - folder
            - top_folder
            - file
            type: string
          - type: 'null'
          description: 'Where in its path the label of a picture that has none stands: the `folder` that
            holds it,

            the `top_folder`, or the name of the `file`. A zip''s default is `folder`, unless ambiguous.'
          title: Label From
        id:
          anyOf:
          - description: Up to 128 letters, digits, `.`, `_` and `-`; the first a letter or digit.
            examples:
            - pets
            pattern: ^[A-Za-z0-9][A-Za-z0-9._-]{0,127}$
            type: string
          - type: 'null'
          description: For a single picture. It replaces any of this id.
          title: Id
        crop:
          anyOf:
          - description: 'A region: `x,y,width,height` in fractions of the upright picture.'
            examples:
            - 0.25,0.25,0.5,0.5
            type: string
          - type: 'null'
          description: In place of the episode's.
          title: Crop
        relabel:
          description: 'Makes this a correction: the pictures leave any label that they are not sent under.
            By default false.'
          title: Relabel
          type: boolean
        sent_by:
          anyOf:
          - description: Up to 128 letters, digits, `.`, `_` and `-`; the first a letter or digit.
            examples:
            - pets
            pattern: ^[A-Za-z0-9][A-Za-z0-9._-]{0,127}$
            type: string
          - type: 'null'
          description: A name for your program, by which it can tell its own pictures in the list.
          examples:
          - nightly-sync
          title: Sent By
        images:
          items:
            $ref: '#/components/schemas/LabelledPicture'
          title: Images
          type: array
      title: NewValidation
      type: object
    NewValidationForm:
      additionalProperties: false
      description: NewValidation, with its pictures as files.
      properties:
        images:
          description: Pictures, or zips of them.
          examples:
          - []
          items:
            format: binary
            type: string
          title: Images
          type: array
        labels:
          description: One for each of `images`. In a zip, the label is the picture's folder.
          examples:
          - []
          items:
            description: Up to 200 characters of any text. `unknown` is a counter-example.
            examples:
            - cat
            type: string
          title: Labels
          type: array
        zip_encoding:
          anyOf:
          - maxLength: 40
            type: string
          - type: 'null'
          description: The code page of a zip's names, where the zip does not declare them as Unicode.
          examples:
          - ''
          title: Zip Encoding
        label:
          anyOf:
          - description: Up to 200 characters of any text. `unknown` is a counter-example.
            examples:
            - cat
            type: string
          - type: 'null'
          description: For every picture sent.
          examples:
          - ''
          title: Label
        label_from:
          anyOf:
          - enum:
            - folder
            - top_folder
            - file
            type: string
          - type: 'null'
          description: 'Where in its path the label of a picture that has none stands: the `folder` that
            holds it,

            the `top_folder`, or the name of the `file`. A zip''s default is `folder`, unless ambiguous.'
          examples:
          - ''
          title: Label From
        id:
          anyOf:
          - description: Up to 128 letters, digits, `.`, `_` and `-`; the first a letter or digit.
            examples:
            - pets
            pattern: ^[A-Za-z0-9][A-Za-z0-9._-]{0,127}$
            type: string
          - type: 'null'
          description: For a single picture. It replaces any of this id.
          examples:
          - ''
          title: Id
        crop:
          anyOf:
          - description: 'A region: `x,y,width,height` in fractions of the upright picture.'
            examples:
            - 0.25,0.25,0.5,0.5
            type: string
          - type: 'null'
          description: In place of the episode's.
          examples:
          - ''
          title: Crop
        relabel:
          description: 'Makes this a correction: the pictures leave any label that they are not sent under.
            By default false.'
          examples:
          - ''
          title: Relabel
          type: boolean
        sent_by:
          anyOf:
          - description: Up to 128 letters, digits, `.`, `_` and `-`; the first a letter or digit.
            examples:
            - pets
            pattern: ^[A-Za-z0-9][A-Za-z0-9._-]{0,127}$
            type: string
          - type: 'null'
          description: A name for your program, by which it can tell its own pictures in the list.
          examples:
          - ''
          title: Sent By
      title: NewValidationForm
      type: object
    PastQuery:
      properties:
        id:
          type: string
          title: Id
        file:
          anyOf:
          - type: string
          - type: 'null'
          title: File
          description: The name under which it was sent.
        sha256:
          type: string
          title: Sha256
          description: Of the file that was sent.
        crop:
          anyOf:
          - type: string
            description: 'A region: `x,y,width,height` in fractions of the upright picture.'
            examples:
            - 0.25,0.25,0.5,0.5
          - type: 'null'
          title: Crop
        asked_at:
          type: string
          format: date-time
          title: Asked At
        threshold:
          type: number
          maximum: 1.0
          minimum: 0.0
          title: Threshold
          description: 'η: a query is `unknown` when its `unknown_score` is above this. Lower is stricter,
            and 1 never rejects.'
          examples:
          - 0.5
        result:
          $ref: '#/components/schemas/Result'
      type: object
      required:
      - id
      - file
      - sha256
      - crop
      - asked_at
      - threshold
      - result
      title: PastQuery
      description: A query in the history, with the answer that it got.
    PictureFault:
      properties:
        code:
          type: string
          title: Code
          examples:
          - damaged_picture
        detail:
          type: string
          title: Detail
      type: object
      required:
      - code
      - detail
      title: PictureFault
      description: Why a picture could not be used.
    Point:
      properties:
        x:
          type: number
          title: X
        y:
          type: number
          title: Y
      type: object
      required:
      - x
      - y
      title: Point
      description: In fractions of an upright picture, from its top left corner.
    Preview:
      additionalProperties: false
      description: One picture to preview.
      properties:
        crop:
          anyOf:
          - description: 'A region: `x,y,width,height` in fractions of the upright picture.'
            examples:
            - 0.25,0.25,0.5,0.5
            type: string
          - type: 'null'
          title: Crop
        images:
          items:
            $ref: '#/components/schemas/QueryPicture'
          title: Images
          type: array
      title: Preview
      type: object
    PreviewForm:
      additionalProperties: false
      description: Preview, with its pictures as files.
      properties:
        images:
          description: Pictures, or zips of them.
          examples:
          - []
          items:
            format: binary
            type: string
          title: Images
          type: array
        crop:
          anyOf:
          - description: 'A region: `x,y,width,height` in fractions of the upright picture.'
            examples:
            - 0.25,0.25,0.5,0.5
            type: string
          - type: 'null'
          examples:
          - ''
          title: Crop
      title: PreviewForm
      type: object
    Problem:
      description: Why a request failed.
      properties:
        type:
          title: Type
          type: string
        title:
          title: Title
          type: string
        status:
          title: Status
          type: integer
        code:
          description: Stable, for programs.
          examples:
          - episode_not_found
          title: Code
          type: string
        detail:
          description: 'For people: the cause, the limit if there is one, and what to do.'
          title: Detail
          type: string
        files:
          anyOf:
          - items:
              $ref: '#/components/schemas/BadFile'
            type: array
          - type: 'null'
          description: 'With the code `bad_pictures`: every one of them.'
          title: Files
        changes:
          anyOf:
          - items:
              type: string
            type: array
          - type: 'null'
          description: 'With the code `undo_conflict`: the ids of those in the way, the newest first.'
          title: Changes
      required:
      - type
      - title
      - status
      - code
      - detail
      title: Problem
      type: object
    Queries:
      additionalProperties: false
      description: Pictures to label. The threshold, scorer and crop are the episode's unless given.
      properties:
        threshold:
          anyOf:
          - description: 'η: a query is `unknown` when its `unknown_score` is above this. Lower is stricter,
              and 1 never rejects.'
            examples:
            - 0.5
            maximum: 1
            minimum: 0
            type: number
          - type: 'null'
          title: Threshold
        scorer:
          anyOf:
          - description: One of the scorers that `/v1/models` lists.
            examples:
            - snatcher
            type: string
          - type: 'null'
          title: Scorer
        crop:
          anyOf:
          - description: 'A region: `x,y,width,height` in fractions of the upright picture.'
            examples:
            - 0.25,0.25,0.5,0.5
            type: string
          - type: 'null'
          title: Crop
        id:
          anyOf:
          - maxLength: 4096
            type: string
          - type: 'null'
          description: For a single picture. It comes back in the result.
          title: Id
        images:
          items:
            $ref: '#/components/schemas/QueryPicture'
          title: Images
          type: array
        top_k:
          description: The most candidates to give for each picture. By default 3.
          maximum: 100
          minimum: 1
          title: Top K
          type: integer
        zip_encoding:
          anyOf:
          - maxLength: 40
            type: string
          - type: 'null'
          description: The code page of a zip's names, where the zip does not declare them as Unicode.
          examples:
          - cp850
          title: Zip Encoding
        keep:
          description: False keeps these out of the history, if the episode has one. By default true.
          title: Keep
          type: boolean
      title: Queries
      type: object
    QueriesForm:
      additionalProperties: false
      description: Queries, with its pictures as files.
      properties:
        images:
          description: Pictures, or zips of them.
          examples:
          - []
          items:
            format: binary
            type: string
          title: Images
          type: array
        threshold:
          anyOf:
          - description: 'η: a query is `unknown` when its `unknown_score` is above this. Lower is stricter,
              and 1 never rejects.'
            examples:
            - 0.5
            maximum: 1
            minimum: 0
            type: number
          - type: 'null'
          examples:
          - ''
          title: Threshold
        scorer:
          anyOf:
          - description: One of the scorers that `/v1/models` lists.
            examples:
            - snatcher
            type: string
          - type: 'null'
          examples:
          - ''
          title: Scorer
        crop:
          anyOf:
          - description: 'A region: `x,y,width,height` in fractions of the upright picture.'
            examples:
            - 0.25,0.25,0.5,0.5
            type: string
          - type: 'null'
          examples:
          - ''
          title: Crop
        id:
          anyOf:
          - maxLength: 4096
            type: string
          - type: 'null'
          description: For a single picture. It comes back in the result.
          examples:
          - ''
          title: Id
        top_k:
          description: The most candidates to give for each picture. By default 3.
          examples:
          - ''
          maximum: 100
          minimum: 1
          title: Top K
          type: integer
        zip_encoding:
          anyOf:
          - maxLength: 40
            type: string
          - type: 'null'
          description: The code page of a zip's names, where the zip does not declare them as Unicode.
          examples:
          - ''
          title: Zip Encoding
        keep:
          description: False keeps these out of the history, if the episode has one. By default true.
          examples:
          - ''
          title: Keep
          type: boolean
      title: QueriesForm
      type: object
    QueryPicture:
      additionalProperties: false
      properties:
        image:
          anyOf:
          - type: string
          - type: 'null'
          description: The file in base64, or as a data URL. Give this or `url`.
          examples:
          - data:image/jpeg;base64,/9j/4AAQSkZJRg…
          title: Image
        url:
          anyOf:
          - maxLength: 8192
            type: string
          - type: 'null'
          description: Where to fetch the file from, under a prefix that the service's KENSHOT_FETCH_FROM
            lists.
          title: Url
        crop:
          anyOf:
          - description: 'A region: `x,y,width,height` in fractions of the upright picture.'
            examples:
            - 0.25,0.25,0.5,0.5
            type: string
          - type: 'null'
          title: Crop
        id:
          anyOf:
          - maxLength: 4096
            type: string
          - type: 'null'
          description: Comes back in its result. By default, its position from 0.
          examples:
          - who.jpg
          title: Id
      title: QueryPicture
      type: object
    Question:
      additionalProperties: false
      description: One picture to explain.
      properties:
        threshold:
          anyOf:
          - description: 'η: a query is `unknown` when its `unknown_score` is above this. Lower is stricter,
              and 1 never rejects.'
            examples:
            - 0.5
            maximum: 1
            minimum: 0
            type: number
          - type: 'null'
          title: Threshold
        scorer:
          anyOf:
          - description: One of the scorers that `/v1/models` lists.
            examples:
            - snatcher
            type: string
          - type: 'null'
          title: Scorer
        crop:
          anyOf:
          - description: 'A region: `x,y,width,height` in fractions of the upright picture.'
            examples:
            - 0.25,0.25,0.5,0.5
            type: string
          - type: 'null'
          title: Crop
        id:
          anyOf:
          - maxLength: 4096
            type: string
          - type: 'null'
          description: For a single picture. It comes back in the result.
          title: Id
        images:
          items:
            $ref: '#/components/schemas/QueryPicture'
          title: Images
          type: array
        support_id:
          anyOf:
          - description: Up to 128 letters, digits, `.`, `_` and `-`; the first a letter or digit.
            examples:
            - pets
            pattern: ^[A-Za-z0-9][A-Za-z0-9._-]{0,127}$
            type: string
          - type: 'null'
          description: The support to align with. By default, the one that is behind the answer.
          title: Support Id
        matches:
          description: The most matched points to give. By default 10.
          maximum: 50
          minimum: 1
          title: Matches
          type: integer
      title: Question
      type: object
    QuestionForm:
      additionalProperties: false
      description: Question, with its pictures as files.
      properties:
        images:
          description: Pictures, or zips of them.
          examples:
          - []
          items:
            format: binary
            type: string
          title: Images
          type: array
        threshold:
          anyOf:
          - description: 'η: a query is `unknown` when its `unknown_score` is above this. Lower is stricter,
              and 1 never rejects.'
            examples:
            - 0.5
            maximum: 1
            minimum: 0
            type: number
          - type: 'null'
          examples:
          - ''
          title: Threshold
        scorer:
          anyOf:
          - description: One of the scorers that `/v1/models` lists.
            examples:
            - snatcher
            type: string
          - type: 'null'
          examples:
          - ''
          title: Scorer
        crop:
          anyOf:
          - description: 'A region: `x,y,width,height` in fractions of the upright picture.'
            examples:
            - 0.25,0.25,0.5,0.5
            type: string
          - type: 'null'
          examples:
          - ''
          title: Crop
        id:
          anyOf:
          - maxLength: 4096
            type: string
          - type: 'null'
          description: For a single picture. It comes back in the result.
          examples:
          - ''
          title: Id
        support_id:
          anyOf:
          - description: Up to 128 letters, digits, `.`, `_` and `-`; the first a letter or digit.
            examples:
            - pets
            pattern: ^[A-Za-z0-9][A-Za-z0-9._-]{0,127}$
            type: string
          - type: 'null'
          description: The support to align with. By default, the one that is behind the answer.
          examples:
          - ''
          title: Support Id
        matches:
          description: The most matched points to give. By default 10.
          examples:
          - ''
          maximum: 50
          minimum: 1
          title: Matches
          type: integer
      title: QuestionForm
      type: object
    Rate:
      properties:
        expected:
          type: number
          title: Expected
        low:
          type: number
          title: Low
        high:
          type: number
          title: High
        pictures:
          type: integer
          title: Pictures
          description: How many the estimate rests on.
      type: object
      required:
      - expected
      - low
      - high
      - pictures
      title: Rate
      description: A share of queries, and the interval in which it should lie on fresh ones.
    Readiness:
      properties:
        status:
          type: string
          title: Status
          examples:
          - ok
        warnings:
          items:
            type: string
          type: array
          title: Warnings
          description: The ways in which the store, as it is set up, could lose episodes.
      type: object
      required:
      - status
      - warnings
      title: Readiness
      description: That the service can answer.
    Recommendation:
      properties:
        code:
          type: string
          title: Code
          examples:
          - suspect_supports
          - confused_labels
          - few_examples
        text:
          type: string
          title: Text
          description: In plain words, and without the supports' ids.
        labels:
          items:
            type: string
          type: array
          title: Labels
          description: Those that it is about. With `support_ids`, the label of each.
        support_ids:
          items:
            type: string
          type: array
          title: Support Ids
          description: The supports to look at, the worst first.
      type: object
      required:
      - code
      - text
      - labels
      - support_ids
      title: Recommendation
      description: A piece of advice, for a program to show in its own way.
    Removals:
      additionalProperties: false
      description: The ids of pictures to remove.
      properties:
        supports:
          examples:
          - - 5d41402abc4b2a76b971
          items:
            description: Up to 128 letters, digits, `.`, `_` and `-`; the first a letter or digit.
            examples:
            - pets
            pattern: ^[A-Za-z0-9][A-Za-z0-9._-]{0,127}$
            type: string
          title: Supports
          type: array
        samples:
          examples:
          - - 5d41402abc4b2a76b971
          items:
            description: Up to 128 letters, digits, `.`, `_` and `-`; the first a letter or digit.
            examples:
            - pets
            pattern: ^[A-Za-z0-9][A-Za-z0-9._-]{0,127}$
            type: string
          title: Samples
          type: array
        validation:
          examples:
          - - 5d41402abc4b2a76b971
          items:
            description: Up to 128 letters, digits, `.`, `_` and `-`; the first a letter or digit.
            examples:
            - pets
            pattern: ^[A-Za-z0-9][A-Za-z0-9._-]{0,127}$
            type: string
          title: Validation
          type: array
      title: Removals
      type: object
    ReplacedEpisode:
      properties:
        id:
          type: string
          title: Id
        version:
          type: string
          title: Version
          description: Names one state of the episode. It is also the `ETag`, for `If-Match`.
          examples:
          - 5f0c2a91d7e34b6a8c1d90ef
        labels:
          additionalProperties:
            type: integer
          type: object
          title: Labels
          description: How many supports each label has. Counter-examples are counted under `unknown`.
          examples:
          - cat: 5
            dog: 4
        samples:
          type: integer
          title: Samples
          description: How many unlabelled pictures it has.
        validation:
          type: integer
          title: Validation
          description: How many validation pictures it has.
        threshold:
          type: number
          maximum: 1.0
          minimum: 0.0
          title: Threshold
          description: 'η: a query is `unknown` when its `unknown_score` is above this. Lower is stricter,
            and 1 never rejects.'
          examples:
          - 0.5
        scorer:
          type: string
          title: Scorer
          description: One of the scorers that `/v1/models` lists.
          examples:
          - snatcher
        crop:
          anyOf:
          - type: string
            description: 'A region: `x,y,width,height` in fractions of the upright picture.'
            examples:
            - 0.25,0.25,0.5,0.5
          - type: 'null'
          title: Crop
        expires_at:
          anyOf:
          - type: string
            format: date-time
          - type: 'null'
          title: Expires At
        keep_queries:
          type: integer
          maximum: 10000.0
          minimum: 0.0
          title: Keep Queries
          description: How many of its last queries the episode keeps in its history, each with a small
            copy of the picture. With 0, the default, no query is stored.
        multi_label:
          type: boolean
          title: Multi Label
          description: Whether each label is judged by itself, so that a result has `tags`.
        change:
          anyOf:
          - type: string
          - type: 'null'
          title: Change
          description: The id by which it can be undone. Null if it altered nothing.
        supports:
          items:
            $ref: '#/components/schemas/EnrolledSupport'
          type: array
          title: Supports
          description: In the order sent.
        skipped:
          items:
            type: string
          type: array
          title: Skipped
          description: A zip's files that are not pictures, and its strays.
        created:
          type: boolean
          title: Created
          description: True if there was no such episode.
      type: object
      required:
      - id
      - version
      - labels
      - samples
      - validation
      - threshold
      - scorer
      - crop
      - expires_at
      - keep_queries
      - multi_label
      - change
      - supports
      - skipped
      - created
      title: ReplacedEpisode
      description: An episode that is now what was sent, and what became of the pictures.
    Replacement:
      additionalProperties: false
      description: What an episode is to be. Settings that neither this nor an export states stay.
      properties:
        threshold:
          anyOf:
          - description: 'η: a query is `unknown` when its `unknown_score` is above this. Lower is stricter,
              and 1 never rejects.'
            examples:
            - 0.5
            maximum: 1
            minimum: 0
            type: number
          - type: 'null'
          title: Threshold
        scorer:
          anyOf:
          - description: One of the scorers that `/v1/models` lists.
            examples:
            - snatcher
            type: string
          - type: 'null'
          title: Scorer
        crop:
          anyOf:
          - description: 'A region: `x,y,width,height` in fractions of the upright picture.'
            examples:
            - 0.25,0.25,0.5,0.5
            type: string
          - type: 'null'
          title: Crop
        ttl_seconds:
          anyOf:
          - maximum: 3153600000
            minimum: 0
            type: integer
          - type: 'null'
          description: The episode is deleted this long from now. 0, the default, keeps it for ever.
          title: Ttl Seconds
        keep_queries:
          anyOf:
          - description: How many of its last queries the episode keeps in its history, each with a small
              copy of the picture. With 0, the default, no query is stored.
            maximum: 10000
            minimum: 0
            type: integer
          - type: 'null'
          title: Keep Queries
        multi_label:
          anyOf:
          - description: Whether each label is judged by itself, so that a result has `tags`.
            type: boolean
          - type: 'null'
          title: Multi Label
        zip_encoding:
          anyOf:
          - maxLength: 40
            type: string
          - type: 'null'
          description: The code page of a zip's names, where the zip does not declare them as Unicode.
          examples:
          - cp850
          title: Zip Encoding
        label:
          anyOf:
          - description: Up to 200 characters of any text. `unknown` is a counter-example.
            examples:
            - cat
            type: string
          - type: 'null'
          description: For every picture sent.
          title: Label
        label_from:
          anyOf:
          - enum:
            - folder
            - top_folder
            - file
            type: string
          - type: 'null'
          description: 'Where in its path the label of a picture that has none stands: the `folder` that
            holds it,

            the `top_folder`, or the name of the `file`. A zip''s default is `folder`, unless ambiguous.'
          title: Label From
        describe_by_name:
          description: Gives each label of the episode that has no description its name as one. By default
            false.
          title: Describe By Name
          type: boolean
        words:
          description: Labels that their own text describes, and so need no support. It can be repeated.
          examples:
          - - cat
            - pizza
          items:
            description: Up to 200 characters of any text. `unknown` is a counter-example.
            examples:
            - cat
            type: string
          maxItems: 10000
          title: Words
          type: array
        sent_by:
          anyOf:
          - description: Up to 128 letters, digits, `.`, `_` and `-`; the first a letter or digit.
            examples:
            - pets
            pattern: ^[A-Za-z0-9][A-Za-z0-9._-]{0,127}$
            type: string
          - type: 'null'
          description: A name for your program, by which it can tell its own pictures in the list.
          examples:
          - nightly-sync
          title: Sent By
        supports:
          items:
            $ref: '#/components/schemas/LabelledPicture'
          title: Supports
          type: array
      title: Replacement
      type: object
    ReplacementForm:
      additionalProperties: false
      description: Replacement, with its pictures as files.
      properties:
        images:
          description: Pictures, or zips of them.
          examples:
          - []
          items:
            format: binary
            type: string
          title: Images
          type: array
        labels:
          description: One for each of `images`. In a zip, the label is the picture's folder.
          examples:
          - []
          items:
            description: Up to 200 characters of any text. `unknown` is a counter-example.
            examples:
            - cat
            type: string
          title: Labels
          type: array
        threshold:
          anyOf:
          - description: 'η: a query is `unknown` when its `unknown_score` is above this. Lower is stricter,
              and 1 never rejects.'
            examples:
            - 0.5
            maximum: 1
            minimum: 0
            type: number
          - type: 'null'
          examples:
          - ''
          title: Threshold
        scorer:
          anyOf:
          - description: One of the scorers that `/v1/models` lists.
            examples:
            - snatcher
            type: string
          - type: 'null'
          examples:
          - ''
          title: Scorer
        crop:
          anyOf:
          - description: 'A region: `x,y,width,height` in fractions of the upright picture.'
            examples:
            - 0.25,0.25,0.5,0.5
            type: string
          - type: 'null'
          examples:
          - ''
          title: Crop
        ttl_seconds:
          anyOf:
          - maximum: 3153600000
            minimum: 0
            type: integer
          - type: 'null'
          description: The episode is deleted this long from now. 0, the default, keeps it for ever.
          examples:
          - ''
          title: Ttl Seconds
        keep_queries:
          anyOf:
          - description: How many of its last queries the episode keeps in its history, each with a small
              copy of the picture. With 0, the default, no query is stored.
            maximum: 10000
            minimum: 0
            type: integer
          - type: 'null'
          examples:
          - ''
          title: Keep Queries
        multi_label:
          anyOf:
          - description: Whether each label is judged by itself, so that a result has `tags`.
            type: boolean
          - type: 'null'
          examples:
          - ''
          title: Multi Label
        zip_encoding:
          anyOf:
          - maxLength: 40
            type: string
          - type: 'null'
          description: The code page of a zip's names, where the zip does not declare them as Unicode.
          examples:
          - ''
          title: Zip Encoding
        label:
          anyOf:
          - description: Up to 200 characters of any text. `unknown` is a counter-example.
            examples:
            - cat
            type: string
          - type: 'null'
          description: For every picture sent.
          examples:
          - ''
          title: Label
        label_from:
          anyOf:
          - enum:
            - folder
            - top_folder
            - file
            type: string
          - type: 'null'
          description: 'Where in its path the label of a picture that has none stands: the `folder` that
            holds it,

            the `top_folder`, or the name of the `file`. A zip''s default is `folder`, unless ambiguous.'
          examples:
          - ''
          title: Label From
        describe_by_name:
          description: Gives each label of the episode that has no description its name as one. By default
            false.
          examples:
          - ''
          title: Describe By Name
          type: boolean
        words:
          description: Labels that their own text describes, and so need no support. It can be repeated.
          examples:
          - []
          items:
            description: Up to 200 characters of any text. `unknown` is a counter-example.
            examples:
            - cat
            type: string
          maxItems: 10000
          title: Words
          type: array
        sent_by:
          anyOf:
          - description: Up to 128 letters, digits, `.`, `_` and `-`; the first a letter or digit.
            examples:
            - pets
            pattern: ^[A-Za-z0-9][A-Za-z0-9._-]{0,127}$
            type: string
          - type: 'null'
          description: A name for your program, by which it can tell its own pictures in the list.
          examples:
          - ''
          title: Sent By
      title: ReplacementForm
      type: object
    Report:
      properties:
        scorer:
          type: string
          title: Scorer
          description: One of the scorers that `/v1/models` lists.
          examples:
          - snatcher
        model:
          type: string
          title: Model
        advice:
          items:
            type: string
          type: array
          title: Advice
          description: In plain words.
        recommendations:
          items:
            $ref: '#/components/schemas/Recommendation'
          type: array
          title: Recommendations
          description: The same advice, as data.
        error:
          anyOf:
          - $ref: '#/components/schemas/Rate'
          - type: 'null'
          description: The share of pictures that are answered wrongly; null if too little could be tried.
        source:
          type: string
          enum:
          - validation
          - samples
          - supports
          title: Source
          description: 'What `error` rests on. It is counted on `validation` pictures; otherwise it is
            estimated,

            from the scores of the `samples` or by leaving out the `supports` in turn.'
        mistakes:
          items:
            $ref: '#/components/schemas/Mistake'
          type: array
          title: Mistakes
          description: 'The validation pictures that were answered wrongly: up to 1,000, the surest first.'
        validation_labels:
          items:
            $ref: '#/components/schemas/ValidationLabel'
          type: array
          title: Validation Labels
          description: How each label of the validation pictures was taken.
        fixed_view:
          type: boolean
          title: Fixed View
          description: Whether the supports show one view, so that pictures are compared with them in
            place.
        supports:
          type: integer
          title: Supports
        tested:
          type: integer
          title: Tested
          description: The supports that were tried as queries.
        accuracy:
          anyOf:
          - type: number
          - type: 'null'
          title: Accuracy
          description: The share of those whose own label came first.
        expectation:
          $ref: '#/components/schemas/Expectation'
          description: 'At the threshold asked for, or else the episode''s. It is of the validation pictures,
            and of

            the supports for a kind that those lack.'
        labels:
          items:
            $ref: '#/components/schemas/LabelReport'
          type: array
          title: Labels
        confusions:
          items:
            $ref: '#/components/schemas/Confusion'
          type: array
          title: Confusions
        suspects:
          items:
            $ref: '#/components/schemas/Suspect'
          type: array
          title: Suspects
        shared:
          items:
            $ref: '#/components/schemas/SharedPicture'
          type: array
          title: Shared
        curve:
          items:
            $ref: '#/components/schemas/Expectation'
          type: array
          title: Curve
          description: The trade-off, at each hundredth of the threshold from 0 to 1.
        version:
          type: string
          title: Version
          description: Names one state of the episode. It is also the `ETag`, for `If-Match`.
          examples:
          - 5f0c2a91d7e34b6a8c1d90ef
      type: object
      required:
      - scorer
      - model
      - advice
      - recommendations
      - error
      - source
      - mistakes
      - validation_labels
      - fixed_view
      - supports
      - tested
      - accuracy
      - expectation
      - labels
      - confusions
      - suspects
      - shared
      - curve
      - version
      title: Report
      description: How well an episode works, and what would improve it.
    Result:
      properties:
        id:
          type: string
          title: Id
          description: The id sent, else the file's name, else its position from 0.
          examples:
          - who.jpg
        label:
          anyOf:
          - type: string
          - type: 'null'
          title: Label
          description: One of the episode's labels, or `unknown`; null if there is an `error`.
          examples:
          - cat
        metadata:
          anyOf:
          - additionalProperties: true
            type: object
            description: The label's own JSON object, of up to 4,096 bytes.
            examples:
            - sku: A-1042
          - type: 'null'
          title: Metadata
        tags:
          anyOf:
          - items:
              $ref: '#/components/schemas/Tag'
            type: array
          - type: 'null'
          title: Tags
          description: 'In a `multi_label` episode: every label that applies, the surest first.'
        reason:
          anyOf:
          - type: string
          - type: 'null'
          title: Reason
          description: 'With `unknown`: `unfamiliar`, `ambiguous` (one of several labels) or `counter_example`.'
        unknown_score:
          anyOf:
          - type: number
          - type: 'null'
          title: Unknown Score
          description: 'From 0 to 1: the estimated chance that the best candidate is not the truth.'
          examples:
          - 0.04
        distance:
          anyOf:
          - type: number
          - type: 'null'
          title: Distance
          description: The scorer's raw distance, whose scale changes with the subject.
        candidates:
          items:
            $ref: '#/components/schemas/Candidate'
          type: array
          title: Candidates
          description: The best first, whether or not it was accepted.
        encoders:
          items:
            type: string
          type: array
          title: Encoders
          description: The names of those that saw the picture.
          default: []
          examples:
          - - dinov2-small
            - siglip2
        error:
          anyOf:
          - $ref: '#/components/schemas/PictureFault'
          - type: 'null'
      type: object
      required:
      - id
      - label
      - candidates
      title: Result
      description: The answer for one picture.
    Sample:
      properties:
        id:
          type: string
          title: Id
        file:
          anyOf:
          - type: string
          - type: 'null'
          title: File
          description: The name under which it was sent.
        sha256:
          type: string
          title: Sha256
          description: Of the file that was sent.
        crop:
          anyOf:
          - type: string
            description: 'A region: `x,y,width,height` in fractions of the upright picture.'
            examples:
            - 0.25,0.25,0.5,0.5
          - type: 'null'
          title: Crop
        added_at:
          type: string
          format: date-time
          title: Added At
        result:
          $ref: '#/components/schemas/Result'
          description: Its answer at present.
      type: object
      required:
      - id
      - file
      - sha256
      - crop
      - added_at
      - result
      title: Sample
      description: An unlabelled picture.
    SamplePage:
      properties:
        next_cursor:
          anyOf:
          - type: string
          - type: 'null'
          title: Next Cursor
          description: Send it as `cursor` for the next page. Null on the last.
        items:
          items:
            $ref: '#/components/schemas/Sample'
          type: array
          title: Items
      type: object
      required:
      - next_cursor
      - items
      title: SamplePage
      description: Samples, in the order asked for.
    ScorerInfo:
      properties:
        name:
          type: string
          title: Name
          examples:
          - snatcher
        description:
          type: string
          title: Description
      type: object
      required:
      - name
      - description
      title: ScorerInfo
      description: A way to compare queries with an episode.
    Search:
      additionalProperties: false
      description: Pictures to find objects in. The threshold and crop are the episode's unless given.
      properties:
        threshold:
          anyOf:
          - description: 'η: a query is `unknown` when its `unknown_score` is above this. Lower is stricter,
              and 1 never rejects.'
            examples:
            - 0.5
            maximum: 1
            minimum: 0
            type: number
          - type: 'null'
          title: Threshold
        max_objects:
          description: The most objects to give for each picture. By default 200.
          maximum: 1000
          minimum: 1
          title: Max Objects
          type: integer
        zip_encoding:
          anyOf:
          - maxLength: 40
            type: string
          - type: 'null'
          description: The code page of a zip's names, where the zip does not declare them as Unicode.
          examples:
          - cp850
          title: Zip Encoding
        crop:
          anyOf:
          - description: 'A region: `x,y,width,height` in fractions of the upright picture.'
            examples:
            - 0.25,0.25,0.5,0.5
            type: string
          - type: 'null'
          title: Crop
        id:
          anyOf:
          - maxLength: 4096
            type: string
          - type: 'null'
          description: For a single picture. It comes back in the result.
          title: Id
        images:
          items:
            $ref: '#/components/schemas/QueryPicture'
          title: Images
          type: array
      title: Search
      type: object
    SearchForm:
      additionalProperties: false
      description: Search, with its pictures as files.
      properties:
        images:
          description: Pictures, or zips of them.
          examples:
          - []
          items:
            format: binary
            type: string
          title: Images
          type: array
        threshold:
          anyOf:
          - description: 'η: a query is `unknown` when its `unknown_score` is above this. Lower is stricter,
              and 1 never rejects.'
            examples:
            - 0.5
            maximum: 1
            minimum: 0
            type: number
          - type: 'null'
          examples:
          - ''
          title: Threshold
        max_objects:
          description: The most objects to give for each picture. By default 200.
          examples:
          - ''
          maximum: 1000
          minimum: 1
          title: Max Objects
          type: integer
        zip_encoding:
          anyOf:
          - maxLength: 40
            type: string
          - type: 'null'
          description: The code page of a zip's names, where the zip does not declare them as Unicode.
          examples:
          - ''
          title: Zip Encoding
        crop:
          anyOf:
          - description: 'A region: `x,y,width,height` in fractions of the upright picture.'
            examples:
            - 0.25,0.25,0.5,0.5
            type: string
          - type: 'null'
          examples:
          - ''
          title: Crop
        id:
          anyOf:
          - maxLength: 4096
            type: string
          - type: 'null'
          description: For a single picture. It comes back in the result.
          examples:
          - ''
          title: Id
      title: SearchForm
      type: object
    SharedPicture:
      properties:
        support_ids:
          items:
            type: string
          type: array
          title: Support Ids
        labels:
          items:
            type: string
          type: array
          title: Labels
      type: object
      required:
      - support_ids
      - labels
      title: SharedPicture
      description: One picture that is a support of two labels.
    Support:
      properties:
        id:
          type: string
          title: Id
        file:
          anyOf:
          - type: string
          - type: 'null'
          title: File
          description: The name under which it was sent.
        sha256:
          type: string
          title: Sha256
          description: Of the file that was sent.
        crop:
          anyOf:
          - type: string
            description: 'A region: `x,y,width,height` in fractions of the upright picture.'
            examples:
            - 0.25,0.25,0.5,0.5
          - type: 'null'
          title: Crop
        label:
          type: string
          title: Label
          description: Up to 200 characters of any text. `unknown` is a counter-example.
          examples:
          - cat
        sent_by:
          anyOf:
          - type: string
          - type: 'null'
          title: Sent By
          description: The first `sent_by` that it was sent with.
      type: object
      required:
      - id
      - file
      - sha256
      - crop
      - label
      - sent_by
      title: Support
      description: A labelled example.
    SupportPage:
      properties:
        next_cursor:
          anyOf:
          - type: string
          - type: 'null'
          title: Next Cursor
          description: Send it as `cursor` for the next page. Null on the last.
        items:
          items:
            $ref: '#/components/schemas/Support'
          type: array
          title: Items
      type: object
      required:
      - next_cursor
      - items
      title: SupportPage
      description: Supports, in the order of their ids.
    Suspect:
      properties:
        support_id:
          type: string
          title: Support Id
        label:
          type: string
          title: Label
        looks_like:
          type: string
          title: Looks Like
          description: Another label, or `unknown` if it is like none.
        confidence:
          type: number
          title: Confidence
          description: The chance that it belongs to that other label; 0 if it is like none.
      type: object
      required:
      - support_id
      - label
      - looks_like
      - confidence
      title: Suspect
      description: A support that looks wrongly labelled.
    Tag:
      properties:
        label:
          type: string
          title: Label
        unknown_score:
          type: number
          title: Unknown Score
          description: 'From 0 to 1: the estimated chance that it does not apply.'
        metadata:
          anyOf:
          - additionalProperties: true
            type: object
            description: The label's own JSON object, of up to 4,096 bytes.
            examples:
            - sku: A-1042
          - type: 'null'
          title: Metadata
      type: object
      required:
      - label
      - unknown_score
      title: Tag
      description: One of the labels that apply to a picture.
    Tuning:
      properties:
        scorer:
          type: string
          title: Scorer
          description: One of the scorers that `/v1/models` lists.
          examples:
          - snatcher
        model:
          type: string
          title: Model
        advice:
          items:
            type: string
          type: array
          title: Advice
          description: In plain words.
        threshold:
          anyOf:
          - type: number
            maximum: 1.0
            minimum: 0.0
            description: 'η: a query is `unknown` when its `unknown_score` is above this. Lower is stricter,
              and 1 never rejects.'
            examples:
            - 0.5
          - type: 'null'
          title: Threshold
          description: Null if the target or its cost could not be measured, or if it would label nothing.
        applied:
          type: boolean
          title: Applied
        enough_data:
          type: boolean
          title: Enough Data
          description: False when there are too few pictures to promise the target, or none of one kind.
        source:
          type: string
          title: Source
          description: Where the target's rate was measured.
          examples:
          - supports
          - validation
        expectation:
          anyOf:
          - $ref: '#/components/schemas/Expectation'
          - type: 'null'
        validation_labels:
          items:
            $ref: '#/components/schemas/ValidationLabel'
          type: array
          title: Validation Labels
          description: How each label of the validation pictures was taken.
        skipped:
          items:
            type: string
          type: array
          title: Skipped
          description: A zip's files that are not pictures, and its strays.
        version:
          type: string
          title: Version
          description: Names one state of the episode. It is also the `ETag`, for `If-Match`.
          examples:
          - 5f0c2a91d7e34b6a8c1d90ef
        change:
          anyOf:
          - type: string
          - type: 'null'
          title: Change
          description: The id by which it can be undone. Null if it altered nothing.
      type: object
      required:
      - scorer
      - model
      - advice
      - threshold
      - applied
      - enough_data
      - source
      - expectation
      - validation_labels
      - skipped
      - version
      - change
      title: Tuning
      description: A threshold for the target, and what it should bring.
    TuningTarget:
      additionalProperties: false
      description: An outcome to choose the threshold for.
      properties:
        zip_encoding:
          anyOf:
          - maxLength: 40
            type: string
          - type: 'null'
          description: The code page of a zip's names, where the zip does not declare them as Unicode.
          examples:
          - cp850
          title: Zip Encoding
        label:
          anyOf:
          - description: Up to 200 characters of any text. `unknown` is a counter-example.
            examples:
            - cat
            type: string
          - type: 'null'
          description: For every picture sent.
          title: Label
        label_from:
          anyOf:
          - enum:
            - folder
            - top_folder
            - file
            type: string
          - type: 'null'
          description: 'Where in its path the label of a picture that has none stands: the `folder` that
            holds it,

            the `top_folder`, or the name of the `file`. A zip''s default is `folder`, unless ambiguous.'
          title: Label From
        max_unknown_accepted:
          anyOf:
          - maximum: 1
            minimum: 0
            type: number
          - type: 'null'
          description: The share of strangers that may get a label. Give this or `min_known_kept`.
          examples:
          - 0.05
          title: Max Unknown Accepted
        min_known_kept:
          anyOf:
          - maximum: 1
            minimum: 0
            type: number
          - type: 'null'
          description: The share of pictures of the labels that must get a label.
          title: Min Known Kept
        apply:
          description: Whether to save the threshold in the episode, with the scorer that it is for. By
            default false.
          title: Apply
          type: boolean
        scorer:
          anyOf:
          - description: One of the scorers that `/v1/models` lists.
            examples:
            - snatcher
            type: string
          - type: 'null'
          title: Scorer
        crop:
          anyOf:
          - description: 'A region: `x,y,width,height` in fractions of the upright picture.'
            examples:
            - 0.25,0.25,0.5,0.5
            type: string
          - type: 'null'
          title: Crop
        images:
          description: 'In place of the episode''s validation pictures. They are not stored. A label that
            the episode

            lacks is a stranger''s.'
          items:
            $ref: '#/components/schemas/LabelledPicture'
          title: Images
          type: array
      title: TuningTarget
      type: object
    TuningTargetForm:
      additionalProperties: false
      description: TuningTarget, with its pictures as files.
      properties:
        images:
          description: Pictures, or zips of them.
          examples:
          - []
          items:
            format: binary
            type: string
          title: Images
          type: array
        labels:
          description: One for each of `images`. In a zip, the label is the picture's folder.
          examples:
          - []
          items:
            description: Up to 200 characters of any text. `unknown` is a counter-example.
            examples:
            - cat
            type: string
          title: Labels
          type: array
        zip_encoding:
          anyOf:
          - maxLength: 40
            type: string
          - type: 'null'
          description: The code page of a zip's names, where the zip does not declare them as Unicode.
          examples:
          - ''
          title: Zip Encoding
        label:
          anyOf:
          - description: Up to 200 characters of any text. `unknown` is a counter-example.
            examples:
            - cat
            type: string
          - type: 'null'
          description: For every picture sent.
          examples:
          - ''
          title: Label
        label_from:
          anyOf:
          - enum:
            - folder
            - top_folder
            - file
            type: string
          - type: 'null'
          description: 'Where in its path the label of a picture that has none stands: the `folder` that
            holds it,

            the `top_folder`, or the name of the `file`. A zip''s default is `folder`, unless ambiguous.'
          examples:
          - ''
          title: Label From
        max_unknown_accepted:
          anyOf:
          - maximum: 1
            minimum: 0
            type: number
          - type: 'null'
          description: The share of strangers that may get a label. Give this or `min_known_kept`.
          examples:
          - ''
          title: Max Unknown Accepted
        min_known_kept:
          anyOf:
          - maximum: 1
            minimum: 0
            type: number
          - type: 'null'
          description: The share of pictures of the labels that must get a label.
          examples:
          - ''
          title: Min Known Kept
        apply:
          description: Whether to save the threshold in the episode, with the scorer that it is for. By
            default false.
          examples:
          - ''
          title: Apply
          type: boolean
        scorer:
          anyOf:
          - description: One of the scorers that `/v1/models` lists.
            examples:
            - snatcher
            type: string
          - type: 'null'
          examples:
          - ''
          title: Scorer
        crop:
          anyOf:
          - description: 'A region: `x,y,width,height` in fractions of the upright picture.'
            examples:
            - 0.25,0.25,0.5,0.5
            type: string
          - type: 'null'
          examples:
          - ''
          title: Crop
      title: TuningTargetForm
      type: object
    ValidationLabel:
      properties:
        label:
          type: string
          title: Label
        pictures:
          type: integer
          title: Pictures
        taken_as:
          type: string
          enum:
          - known
          - stranger
          title: Taken As
          description: '`stranger` if the episode has no such label, so that the right answer is `unknown`.'
        resembles:
          anyOf:
          - type: string
          - type: 'null'
          title: Resembles
          description: The episode's label that a stranger's differs from only in case, accents, spaces
            or signs.
      type: object
      required:
      - label
      - pictures
      - taken_as
      - resembles
      title: ValidationLabel
      description: How the validation pictures of one label were taken.
    ValidationPage:
      properties:
        next_cursor:
          anyOf:
          - type: string
          - type: 'null'
          title: Next Cursor
          description: Send it as `cursor` for the next page. Null on the last.
        items:
          items:
            $ref: '#/components/schemas/ValidationPicture'
          type: array
          title: Items
      type: object
      required:
      - next_cursor
      - items
      title: ValidationPage
      description: Validation pictures, in the order of their ids.
    ValidationPicture:
      properties:
        id:
          type: string
          title: Id
        file:
          anyOf:
          - type: string
          - type: 'null'
          title: File
          description: The name under which it was sent.
        sha256:
          type: string
          title: Sha256
          description: Of the file that was sent.
        crop:
          anyOf:
          - type: string
            description: 'A region: `x,y,width,height` in fractions of the upright picture.'
            examples:
            - 0.25,0.25,0.5,0.5
          - type: 'null'
          title: Crop
        label:
          type: string
          title: Label
          description: Up to 200 characters of any text. `unknown` is a counter-example.
          examples:
          - cat
        sent_by:
          anyOf:
          - type: string
          - type: 'null'
          title: Sent By
          description: The first `sent_by` that it was sent with.
      type: object
      required:
      - id
      - file
      - sha256
      - crop
      - label
      - sent_by
      title: ValidationPicture
      description: A labelled picture that the report and tuning measure on, and nothing is learned from.
    Written:
      properties:
        version:
          type: string
          title: Version
          description: Names one state of the episode. It is also the `ETag`, for `If-Match`.
          examples:
          - 5f0c2a91d7e34b6a8c1d90ef
        change:
          anyOf:
          - type: string
          - type: 'null'
          title: Change
          description: The id by which it can be undone. Null if it altered nothing.
      type: object
      required:
      - version
      - change
      title: Written
      description: What a write has led to.
    WrittenEpisode:
      properties:
        id:
          type: string
          title: Id
        version:
          type: string
          title: Version
          description: Names one state of the episode. It is also the `ETag`, for `If-Match`.
          examples:
          - 5f0c2a91d7e34b6a8c1d90ef
        labels:
          additionalProperties:
            type: integer
          type: object
          title: Labels
          description: How many supports each label has. Counter-examples are counted under `unknown`.
          examples:
          - cat: 5
            dog: 4
        samples:
          type: integer
          title: Samples
          description: How many unlabelled pictures it has.
        validation:
          type: integer
          title: Validation
          description: How many validation pictures it has.
        threshold:
          type: number
          maximum: 1.0
          minimum: 0.0
          title: Threshold
          description: 'η: a query is `unknown` when its `unknown_score` is above this. Lower is stricter,
            and 1 never rejects.'
          examples:
          - 0.5
        scorer:
          type: string
          title: Scorer
          description: One of the scorers that `/v1/models` lists.
          examples:
          - snatcher
        crop:
          anyOf:
          - type: string
            description: 'A region: `x,y,width,height` in fractions of the upright picture.'
            examples:
            - 0.25,0.25,0.5,0.5
          - type: 'null'
          title: Crop
        expires_at:
          anyOf:
          - type: string
            format: date-time
          - type: 'null'
          title: Expires At
        keep_queries:
          type: integer
          maximum: 10000.0
          minimum: 0.0
          title: Keep Queries
          description: How many of its last queries the episode keeps in its history, each with a small
            copy of the picture. With 0, the default, no query is stored.
        multi_label:
          type: boolean
          title: Multi Label
          description: Whether each label is judged by itself, so that a result has `tags`.
        change:
          anyOf:
          - type: string
          - type: 'null'
          title: Change
          description: The id by which it can be undone. Null if it altered nothing.
      type: object
      required:
      - id
      - version
      - labels
      - samples
      - validation
      - threshold
      - scorer
      - crop
      - expires_at
      - keep_queries
      - multi_label
      - change
      title: WrittenEpisode
      description: An episode as a write has left it.
    WrittenLabels:
      properties:
        version:
          type: string
          title: Version
          description: Names one state of the episode. It is also the `ETag`, for `If-Match`.
          examples:
          - 5f0c2a91d7e34b6a8c1d90ef
        change:
          anyOf:
          - type: string
          - type: 'null'
          title: Change
          description: The id by which it can be undone. Null if it altered nothing.
        labels:
          items:
            $ref: '#/components/schemas/LabelInfo'
          type: array
          title: Labels
          description: In the order sent.
      type: object
      required:
      - version
      - change
      - labels
      title: WrittenLabels
      description: The labels that were sent, as they are now.
    WrittenSupport:
      properties:
        id:
          type: string
          title: Id
        file:
          anyOf:
          - type: string
          - type: 'null'
          title: File
          description: The name under which it was sent.
        sha256:
          type: string
          title: Sha256
          description: Of the file that was sent.
        crop:
          anyOf:
          - type: string
            description: 'A region: `x,y,width,height` in fractions of the upright picture.'
            examples:
            - 0.25,0.25,0.5,0.5
          - type: 'null'
          title: Crop
        label:
          type: string
          title: Label
          description: Up to 200 characters of any text. `unknown` is a counter-example.
          examples:
          - cat
        sent_by:
          anyOf:
          - type: string
          - type: 'null'
          title: Sent By
          description: The first `sent_by` that it was sent with.
        version:
          type: string
          title: Version
          description: Names one state of the episode. It is also the `ETag`, for `If-Match`.
          examples:
          - 5f0c2a91d7e34b6a8c1d90ef
        change:
          anyOf:
          - type: string
          - type: 'null'
          title: Change
          description: The id by which it can be undone. Null if it altered nothing.
      type: object
      required:
      - id
      - file
      - sha256
      - crop
      - label
      - sent_by
      - version
      - change
      title: WrittenSupport
      description: A picture that has been given a label.
    WrittenSupports:
      properties:
        version:
          type: string
          title: Version
          description: Names one state of the episode. It is also the `ETag`, for `If-Match`.
          examples:
          - 5f0c2a91d7e34b6a8c1d90ef
        change:
          anyOf:
          - type: string
          - type: 'null'
          title: Change
          description: The id by which it can be undone. Null if it altered nothing.
        supports:
          items:
            $ref: '#/components/schemas/Support'
          type: array
          title: Supports
          description: In the order sent.
      type: object
      required:
      - version
      - change
      - supports
      title: WrittenSupports
      description: Pictures that have been given a label.
  securitySchemes:
    apiKey:
      type: http
      description: Needed only if the service was started with KENSHOT_API_KEYS.
      scheme: bearer
